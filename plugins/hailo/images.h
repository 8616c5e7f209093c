#ifndef HAILO_IMAGES_H
#define HAILO_IMAGES_H

#include <accel/plugin/images.h>

extern const accel_image_table hailo_images;

#endif
