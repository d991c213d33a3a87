// The module's settings, and the context that each operation runs in. Settings hold for the whole
// process, since frameworks run backward passes and compiled code on threads of their own.
#ifndef TILECHOL_CONTEXTS_H
#define TILECHOL_CONTEXTS_H

#include "place.h"

void set_setting(const std::string &name, const std::string &value);
std::string get_setting(const std::string &name);
void release_contexts();
std::vector<std::string> device_names();

// Runs `work`, which must be repeatable. If this was the process's first fallback to the host,
// returns a warning for the user.
std::string in_context(Place &place, const std::function<void()> &work);

#endif
