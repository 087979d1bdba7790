// The manual's C on files. It writes into the working folder.

#include <restride/files.h>

#include "c_api/check.h"

static int used;

static void use(const restride_tensor* planes) {
  const float* values = restride_data(planes);
  used = strcmp(restride_axes(planes), "CHW") == 0 && values[0] == 0 && values[1] == 1 && values[4] == 1;
}

int main(void) {
  const uint8_t pixels[] = {0, 9, 255, 255, 7, 0};
  const restride_array array = {.struct_size = sizeof array,
                                .data = pixels,
                                .dtype = "uint8",
                                .format = "HWC",
                                .rank = 3,
                                .extents = LIST(1, 2, 3)};
  const restride_file_options replace = {.struct_size = sizeof replace, .force = 1};
  restride_tensor* photo = NULL;
  OK(restride_wrap(&array, NULL, &photo));
  const restride_tensor* saved = photo;
  OK(restride_save("photo.safetensors", 1, NULL, &saved, &replace, NULL));
  restride_release(photo);
#include "files.c.c.inc"
  CHECK(used);
  return 0;
}
