// The cuDNN operation that docs/architecture.md adds: its header, its source and its test.

// clang-format off
#include "architecture.add-a-cudnn-operation.cpp.2.inc"
#include "architecture.add-a-cudnn-operation.cpp.inc"
#include "architecture.add-a-cudnn-operation.cpp.3.inc"
// clang-format on
