#pragma once

// The whole framework. The library of kernels has its own headers, under <sennit/kernels/>.

#include "sennit/buffer.hpp"
#include "sennit/complex.hpp"
#include "sennit/device.hpp"
#include "sennit/emit.hpp"
#include "sennit/error.hpp"
#include "sennit/kernel.hpp"
#include "sennit/recording.hpp"
