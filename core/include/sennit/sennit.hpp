#pragma once

// The framework, but for function.hpp, matrix.hpp, random.hpp, tile.hpp, tuning.hpp and kokkos.hpp. The
// library of kernels has its own headers, under <sennit/kernels/>.

#include "sennit/buffer.hpp"
#include "sennit/bundle.hpp"
#include "sennit/check.hpp"
#include "sennit/complex.hpp"
#include "sennit/debug.hpp"
#include "sennit/device.hpp"
#include "sennit/dlpack.hpp"
#include "sennit/emit.hpp"
#include "sennit/error.hpp"
#include "sennit/foreign.hpp"
#include "sennit/geometry.hpp"
#include "sennit/grid.hpp"
#include "sennit/grid_nd.hpp"
#include "sennit/kernel.hpp"
#include "sennit/native.hpp"
#include "sennit/numeric.hpp"
#include "sennit/parameters.hpp"
#include "sennit/recording.hpp"
#include "sennit/structs.hpp"
#include "sennit/view.hpp"
