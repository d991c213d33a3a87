// The contexts that operations run in. Each call brings its own settings, as one string in which
// every name and every value is followed by a NUL. They go on top of the whole process's.
#pragma once

#include "place.h"

#include <string_view>

// Throws unless every name and value is valid.
void check_settings(std::string_view settings);
// Replaces the process's settings.
void configure(std::string_view settings);
std::string get_setting(const std::string &name, std::string_view settings);
std::vector<std::string> device_names(std::string_view settings);
void release_contexts();

// Runs `work`. If that was the process's first fallback to the host, returns a warning for the
// user.
std::string in_context(Place &place, std::string_view settings, const std::function<void()> &work);
// Keeps the settings of the contexts that in_context would use, for as long as the result lives.
std::shared_ptr<void> hold_contexts(std::string_view settings);
