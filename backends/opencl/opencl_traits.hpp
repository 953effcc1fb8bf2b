#pragma once

#include "opencl/opencl_api.hpp"
#include "opencl/opencl_source.hpp"
#include "sennit/traits.hpp"

// What an OpenCL device can do.
namespace sennit::backend {

template <class T>
T property(cl_device_id device, cl_device_info which) {
  return query_value<T>(opencl().clGetDeviceInfo, device, which);
}

std::string text_property(cl_device_id device, cl_device_info which);

/// The model and the versions of the device and its driver.
std::string identity_of(cl_device_id device);
OpenClFeatures features_of(cl_device_id device);
Traits traits_of(cl_device_id device);

}  // namespace sennit::backend
