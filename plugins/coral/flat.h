/* A bounded reader of FlexBuffers, the form of FlatBuffers in which the options of custom
 * operators are written. What is absent, or does not lie within the bytes, reads as empty or 0. */
#ifndef CORAL_FLAT_H
#define CORAL_FLAT_H

#include <accel/sdk/flat.h>

/* Whether options are a FlexBuffer's map of numbers, texts and vectors of them, all within it.
 * libedgetpu and TensorFlow Lite follow its offsets unchecked. */
bool coral_options_are_whole(accel_bytes options);
/* For such a map: a number or truth value, or 0; and a text, or nothing. */
double coral_option_number(accel_bytes options, const char *key);
accel_bytes coral_option_text(accel_bytes options, const char *key);

#endif
