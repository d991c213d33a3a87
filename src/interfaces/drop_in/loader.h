/* Finds the definitions that a drop-in hides. */
#pragma once

/* A routine of any type. It is cast to its own before it is called. */
typedef void any_function(void);

/* The definition of `name` that the program would have called without this library, or NULL. */
void *tl_resolve_next(const char *name);

/* The path of loaded object number `index`, for the caller to free. NULL past the last. */
char *tl_loaded_object(int index);
/* The definition in that loaded object or its dependencies, which stays loaded. Never our own. */
void *tl_defined_under(const char *path, const char *name);
/* A handle on the library that holds `symbol`, or NULL. */
void *tl_library_of(const void *symbol);
/* The path of the object at an address: empty for the main program and code made at run time. */
const char *tl_object_at(void *address);
