/* What a context can tell about its devices. */
#include "api/context.h"

#include <stdio.h>
#include <unistd.h>

static int list_of(tile_context *context, device_list *list) {
    settings copy;
    context = tl_context(context);
    int status = tl_context_settings(context, &copy);
    if (!status)
        tl_context_find_devices(context, &copy);
    *list = copy.devices;
    return status;
}

static int list_with(tile_context *context, int device, device_list *list) {
    int status = list_of(context, list);
    if (!status && device != TILE_DEVICE_HOST && (device < 0 || device >= list->count))
        return tl_fail(-2, "device is %d, and the context has %d and TILE_DEVICE_HOST", device,
                       list->count);
    return status;
}

int tile_device_count(tile_context *context) {
    device_list list;
    int status = list_of(context, &list);
    return status ? status : list.count;
}

int tile_device_name(tile_context *context, int device, char *name, size_t size) {
    device_list list;
    int status = list_with(context, device, &list);
    if (status)
        return status;
    if (!name || !size)
        return name ? tl_fail(-4, "size is 0") : tl_fail(-3, "name is NULL");
    if (device != TILE_DEVICE_HOST)
        return list.backend->name(list.ordinals[device], name, size);
    snprintf(name, size, "host");
    return 0;
}

int tile_device_memory(tile_context *context, int device, size_t *available, size_t *total) {
    device_list list;
    int status = list_with(context, device, &list);
    if (status)
        return status;
    if (!available || !total)
        return available ? tl_fail(-4, "total is NULL") : tl_fail(-3, "available is NULL");
    if (device == TILE_DEVICE_HOST) {
        *available = (size_t)sysconf(_SC_AVPHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
        *total = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
        return 0;
    }
    selection current = {0};
    status = tl_select(&current, list.backend, list.ordinals[device]);
    if (!status)
        status = list.backend->memory(available, total);
    tl_selection_restore(&current);
    return status;
}

int64_t tile_context_count(tile_context *context, tile_counter counter, int device) {
    const counters *counts = tl_context(context)->counts;
    if ((unsigned)counter >= COUNTERS)
        return tl_fail(-2, "counter is %d, which is no tile_counter", (int)counter);
    if (device < TILE_DEVICE_HOST || device >= MAX_DEVICES)
        return tl_fail(-3, "device is %d, which is no device", device);
    if (device != TILE_DEVICE_ALL)
        return counts[device == TILE_DEVICE_HOST ? HOST_COUNTERS : device].of[counter];
    int64_t sum = 0;
    for (int d = 0; d <= HOST_COUNTERS; d++)
        sum += counts[d].of[counter];
    return sum;
}
