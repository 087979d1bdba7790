// Layouts, views and copies. Link restride::restride. docs/terms.md defines the words that these headers use.
#pragma once

// IWYU pragma: begin_exports
#include "restride/error.hpp"
#include "restride/explain.hpp"
#include "restride/rearrange.hpp"
#include "restride/stack.hpp"
#include "restride/system.hpp"
#include "restride/tensor.hpp"
#include "restride/view.hpp"
// IWYU pragma: end_exports
