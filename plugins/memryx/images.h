#ifndef MEMRYX_IMAGES_H
#define MEMRYX_IMAGES_H

#include <accel/plugin/images.h>

extern const accel_image_table memryx_images;

#endif
