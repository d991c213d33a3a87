/* Reads settings from text. Nothing here locks. */
#pragma once

#include "core/error.h"
#include "core/settings.h"

/* The setting with this variable's name, or TILE_ERROR_SETTING. */
int tl_setting_find(const char *name);
const char *tl_setting_name(int setting);
/* The spelling that `text` is stored under: the default's if it is NULL or empty. */
const char *tl_setting_spelling(int setting, const char *text);
/* Changes one value, or returns TILE_ERROR_SETTING and leaves it alone. */
int tl_setting_parse(int setting, const char *text, settings *values);
