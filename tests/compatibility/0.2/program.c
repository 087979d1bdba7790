// A program written for restride 0.2. Later releases must compile and run it unchanged.
#include <restride/restride.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_FILES
#include <restride/files.h>
#endif

#define CHECK(condition) check((condition) != 0, #condition, __LINE__)
#define OK(call) CHECK((call) == RESTRIDE_OK)

static void check(int holds, const char* text, int line) {
  if (!holds) {
    fprintf(stderr, "line %d failed: %s\nlast error: %s\n", line, text, restride_last_error());
    exit(1);
  }
}

static void rearrange(const restride_tensor* image) {
  const char* pattern = "h (w p) c -> (c w) (h p)";
  const char* names[] = {"p"};
  const int64_t sizes[] = {2};
  int64_t rank, extents[16];
  OK(restride_rearranged_shape(image, pattern, 1, names, sizes, &rank, extents));
  CHECK(rank == 2 && extents[0] == 3 && extents[1] == 2);
  restride_tensor* planes;
  OK(restride_empty("CP", rank, extents, "uint8", NULL, &planes));
  OK(restride_rearrange(image, pattern, 1, names, sizes, planes, NULL));
  CHECK(memcmp(restride_data(planes), "RrGgBb", 6) == 0);
  restride_release(planes);
}

static void transform(const restride_tensor* image) {
  const restride_transform numbers = {.struct_size = sizeof numbers,
                                      .dtype = "float32",
                                      .scale = 0.5,
                                      .mean_count = 3,
                                      .mean = (const double[]){1, 2, 3},
                                      .std_count = 1,
                                      .std = (const double[]){2},
                                      .pad_axes = "C",
                                      .pad_extents = (const int64_t[]){4}};
  const restride_options options = {.struct_size = sizeof options, .transform = &numbers};
  restride_explanation* explanation;
  OK(restride_explain_to(image, "CHW", &options, &explanation));
  CHECK(memcmp(restride_explanation_extents(explanation), (const int64_t[]){4, 1, 2}, 3 * sizeof(int64_t)) == 0);
  restride_explanation_release(explanation);

  restride_tensor* planar;
  OK(restride_to(image, "CHW", &options, &planar));
  const float expected[] = {20, 28, 16.75F, 24.75F, 15, 23, 0, 0};
  for (int index = 0; index < 8; ++index) {
    CHECK(((const float*)restride_data(planar))[index] == expected[index]);
  }
  restride_release(planar);
  OK(restride_trim_memory("cpu"));
}

#ifdef WITH_FILES
static int32_t cancel(void* calls, const char* activity, int64_t done, int64_t total) {
  CHECK(strlen(activity) > 0 && done <= total);
  return ++*(int*)calls;
}

static void use_files(const restride_tensor* image) {
  const char *first = "c_first.safetensors", *second = "c_second.safetensors", *name = "image";
  const restride_file_options planar = {
      .struct_size = sizeof planar, .target = "CHW", .select_count = 1, .select = &name, .force = 1, .verify = 1};
  restride_file* file;
  OK(restride_save(first, 1, &name, &image, &(restride_file_options){.struct_size = sizeof planar, .force = 1}, NULL));
  OK(restride_convert(first, second, &planar, &file));
  CHECK(!restride_file_describe(file)->skipped && restride_file_array_at(file, 0)->converted);
  restride_file_release(file);

  int calls = 0;
  const restride_file_options stopped = {.struct_size = sizeof stopped, .force = 1, .progress = cancel, .user = &calls};
  CHECK(restride_convert(first, second, &stopped, &file) == RESTRIDE_ERROR_CANCELLED && file == NULL && calls > 0);

  OK(restride_inspect(second, NULL, &file));
  const restride_file_summary* summary = restride_file_describe(file);
  CHECK(strcmp(summary->format, "safetensors") == 0 && summary->array_count == 1 && !restride_file_array_at(file, 1));
  const restride_file_array* array = restride_file_array_at(file, 0);
  CHECK(strcmp(array->name, name) == 0 && strcmp(array->dtype, "uint8") == 0 && strcmp(array->layout, "CHW") == 0);
  CHECK(array->rank == 3 && array->shape[0] == 3 && array->bytes == 6 && !array->column_major);
  restride_file_release(file);

  restride_tensor* kept;
  OK(restride_load(second, NULL, &file));
  OK(restride_view(restride_file_array_at(file, 0)->tensor, "CHW", &kept));
  restride_file_release(file);
  CHECK(memcmp(restride_data(kept), "RrGgBb", 6) == 0);
  restride_release(kept);
  CHECK(remove(first) == 0 && remove(second) == 0);
}
#endif

int main(void) {
  CHECK(RESTRIDE_ERROR_CANCELLED == 14);  // Compiled programs and other languages hold this number.

  const restride_array array = {.struct_size = sizeof array,
                                .data = "RGBrgb",
                                .dtype = "uint8",
                                .format = "HWC",
                                .rank = 3,
                                .extents = (const int64_t[]){1, 2, 3},
                                .read_only = 1};
  restride_tensor* image;
  OK(restride_wrap(&array, NULL, &image));
  rearrange(image);
  transform(image);
#ifdef WITH_FILES
  use_files(image);
#endif
  restride_release(image);
  return 0;
}
