/* tile_version. */
#include <tile.h>

#define SPELL(number) #number
#define DOTTED(major, minor, patch) SPELL(major) "." SPELL(minor) "." SPELL(patch)

const char *tile_version(void) {
    return DOTTED(TILE_VERSION_MAJOR, TILE_VERSION_MINOR, TILE_VERSION_PATCH);
}
