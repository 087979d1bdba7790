// Transforms and files from C. It writes into the working folder.

#include <restride/files.h>
#include <stdio.h>
#include <string.h>

#include "check.h"

enum { height = 2, width = 5, channels = 3 };
static uint8_t pixels[height][width][channels];
static const double means[] = {1, 2, 3};
static const int64_t padded[] = {4};
static const restride_transform to_float = {.struct_size = sizeof to_float,
                                            .dtype = "float32",
                                            .scale = 0.5,
                                            .mean_count = 3,
                                            .mean = means,
                                            .pad_axes = "C",
                                            .pad_extents = padded};

static void check_planes(const restride_tensor* planes) {
  CHECK(strcmp(restride_axes(planes), "CHW") == 0 && restride_extents(planes)[0] == 4);
  const float* values = restride_data(planes);
  for (int i = 0; i < 4 * height * width; ++i) {
    const int c = i / (height * width);
    CHECK(values[i] == (c < channels ? pixels[i / width % height][i % width][c] * 0.5 - means[c] : 0));
  }
}

static void test_transforms(const restride_tensor* image) {
  const restride_options options = {.struct_size = sizeof options, .transform = &to_float};
  restride_tensor* planes = NULL;
  CHECK(restride_to(image, "CHW", &options, &planes) == RESTRIDE_OK);
  check_planes(planes);
  memset(restride_data(planes), 0xAB, sizeof(float) * 4 * height * width);
  CHECK(restride_copy_to(image, planes, NULL) == RESTRIDE_ERROR_MISMATCH);
  CHECK(restride_copy_to(image, planes, &options) == RESTRIDE_OK);
  check_planes(planes);

  restride_explanation* explanation = NULL;
  CHECK(restride_explain_copy_to(image, planes, &options, &explanation) == RESTRIDE_OK);
  CHECK(strstr(restride_explanation_text(explanation), "float32") != NULL);
  restride_explanation_release(explanation);
  restride_release(planes);

  const restride_transform no_list = {.struct_size = sizeof no_list, .std_count = 3};
  const restride_options wrong = {.struct_size = sizeof wrong, .transform = &no_list};
  CHECK(restride_to(image, "CHW", &wrong, &planes) == RESTRIDE_ERROR_INVALID_ARGUMENT && planes == NULL);
}

static int32_t count_and_cancel(void* user, const char* activity, int64_t done, int64_t total) {
  *(int64_t*)user += strcmp(activity, "converting") == 0 && done == total ? done : 0;
  return 1;
}

static void test_files(const restride_tensor* image) {
  const char* first = "c_api_first.safetensors";
  const char* second = "c_api_second.safetensors";
  restride_file_options options = {.struct_size = sizeof options, .force = 1};
  restride_file* file = NULL;
  CHECK(restride_save(first, 1, NULL, &image, &options, NULL) == RESTRIDE_OK);
  CHECK(restride_save(first, 1, NULL, &image, NULL, &file) == RESTRIDE_ERROR_IO && file == NULL);
  CHECK(strstr(restride_last_error(), "`force`") != NULL);

  options.target = "CHW[C2]";
  options.transform = &to_float;
  CHECK(restride_convert(first, second, &options, &file) == RESTRIDE_OK);
  CHECK(restride_file_array_at(file, 0)->converted && restride_file_array_at(file, 1) == NULL);
  restride_file_release(file);

  CHECK(restride_inspect(second, NULL, &file) == RESTRIDE_OK);
  const restride_file_array* array = restride_file_array_at(file, 0);
  CHECK(strcmp(restride_file_describe(file)->format, "safetensors") == 0 &&
        restride_file_describe(file)->array_count == 1);
  CHECK(strcmp(array->name, "data") == 0 && strcmp(array->layout, "CHW[C2]:C=4") == 0 && array->rank == 4);
  restride_file_release(file);

  restride_tensor* kept = NULL;
  CHECK(restride_load(second, NULL, &file) == RESTRIDE_OK);
  CHECK(restride_view(restride_file_array_at(file, 0)->tensor, "CHW", &kept) == RESTRIDE_OK);
  restride_file_release(file);
  check_planes(kept);
  restride_release(kept);

  int64_t heard = 0;
  const restride_file_options cancelled = {
      .struct_size = sizeof cancelled, .progress = count_and_cancel, .user = &heard};
  CHECK(remove(second) == 0);
  CHECK(restride_convert(first, second, &cancelled, NULL) == RESTRIDE_ERROR_CANCELLED && heard == sizeof pixels);
  CHECK(remove(second) != 0 && remove(first) == 0);
  CHECK(restride_load(NULL, NULL, &file) == RESTRIDE_ERROR_INVALID_ARGUMENT);
}

int main(void) {
  for (size_t i = 0; i < sizeof pixels; ++i) {
    ((uint8_t*)pixels)[i] = (uint8_t)(i * 83 + 7);
  }
  const int64_t extents[] = {height, width, channels};
  const restride_array array = {
      .struct_size = sizeof array, .data = pixels, .dtype = "uint8", .format = "HWC", .rank = 3, .extents = extents};
  restride_tensor* image = NULL;
  CHECK(restride_wrap(&array, NULL, &image) == RESTRIDE_OK);
  test_transforms(image);
  test_files(image);
  restride_release(image);
  return 0;
}
