#pragma once

// cuDNN's operations on named views. Link restride::cudnn. None of these headers needs CUDA's or cuDNN's.

#include "restride/cudnn/activation.hpp"
#include "restride/cudnn/attention.hpp"
#include "restride/cudnn/batch_norm.hpp"
#include "restride/cudnn/call.hpp"
#include "restride/cudnn/convolution.hpp"
#include "restride/cudnn/ctc.hpp"
#include "restride/cudnn/descriptors.hpp"
#include "restride/cudnn/dot_product_attention.hpp"
#include "restride/cudnn/dropout.hpp"
#include "restride/cudnn/elementwise.hpp"
#include "restride/cudnn/explain.hpp"
#include "restride/cudnn/handle.hpp"
#include "restride/cudnn/norms.hpp"
#include "restride/cudnn/pooling.hpp"
#include "restride/cudnn/reduction.hpp"
#include "restride/cudnn/rnn.hpp"
#include "restride/cudnn/softmax.hpp"
#include "restride/cudnn/transform.hpp"
