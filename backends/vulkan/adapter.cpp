#include "vulkan/adapter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cpu/host.hpp"
#include "runtime/cache.hpp"
#include "sennit/error.hpp"
#include "support/known_traits.hpp"

namespace sennit::backend::vulkan {
namespace {

template <class Head, class Link>
void chain(Head& head, Link& link) {
  link.pNext = head.pNext;
  head.pNext = &link;
}

// Of VK_KHR_cooperative_matrix and VK_KHR_shader_bfloat16, which Debian 12's headers lack.

struct CooperativeFeatures {
  u32 sType = 1000506000;
  void* pNext = nullptr;
  VkBool32 has_matrices = VK_FALSE;
  VkBool32 has_robust_access = VK_FALSE;
};

struct Bfloat16Features {
  u32 sType = 1000141000;
  void* pNext = nullptr;
  VkBool32 has_type = VK_FALSE;
  VkBool32 has_dot_product = VK_FALSE;
  VkBool32 has_matrices = VK_FALSE;
};

struct CooperativeProduct {
  enum Type : u32 { f16 = 0, f32 = 1, s8 = 3, s32 = 5, bf16 = 1000141000 };
  static constexpr u32 of_subgroups = 3;

  u32 sType = 1000506001;
  void* pNext = nullptr;
  MatrixShape shape{};
  /// Of the factors, the sums before, and the sums after.
  std::array<u32, 4> types{};
  VkBool32 saturates = VK_FALSE;
  u32 scope = 0;
};

/// What a driver says of a device of Vulkan 1.2 or later. Its parts point to each other.
struct Report {
  explicit Report(VkPhysicalDevice device) {
    const auto offered =
        enumerate<VkExtensionProperties>(loader().vkEnumerateDeviceExtensionProperties, device, nullptr);
    const auto offers = [&](std::string_view name) {
      return std::ranges::any_of(offered,
                                 [&](const auto& extension) { return extension.extensionName == name; });
    };
    const auto enable = [&](const char* name, auto& link) {
      if (!offers(name)) return;
      extensions.push_back(name);
      chain(features, link);
    };
    chain(features, features11);
    chain(features, features12);
    enable(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME, float_atomics);
    enable(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, size_control);
    enable("VK_KHR_cooperative_matrix", cooperative);
    enable("VK_KHR_shader_bfloat16", bfloat16);
    chain(properties, properties11);
    chain(properties, properties12);
    if (offers(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) chain(properties, sizes);
    if (offers(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) chain(properties, nvidia);
    if (offers(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) chain(properties, amd);
    loader().vkGetPhysicalDeviceFeatures2(device, &features);
    loader().vkGetPhysicalDeviceProperties2(device, &properties);
  }
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;

  std::vector<const char*> extensions;
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features features11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features features12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT size_control{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT};
  CooperativeFeatures cooperative;
  Bfloat16Features bfloat16;
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties properties11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties properties12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceSubgroupSizeControlPropertiesEXT sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
};

/// Empty if it has all that the back end cannot do without.
std::string_view missing_feature(const Report& report) {
  if (!report.features.features.shaderInt64) return "shaderInt64";
  if (!report.features12.bufferDeviceAddress) return "bufferDeviceAddress";
  if (!report.features12.vulkanMemoryModel) return "vulkanMemoryModel";
  if (!report.features12.vulkanMemoryModelDeviceScope) return "vulkanMemoryModelDeviceScope";
  return {};
}

void read_features(const Report& report, Adapter& adapter) {
  constexpr u32 nvidia_vendor = 0x10de;
  const VkPhysicalDeviceFeatures& core = report.features.features;
  const VkPhysicalDeviceVulkan12Features& newer = report.features12;
  const VkPhysicalDeviceVulkan12Properties& modes = report.properties12;
  VulkanFeatures& features = adapter.features;
  features.floats = {modes.shaderDenormPreserveFloat32 != 0, modes.shaderSignedZeroInfNanPreserveFloat32 != 0,
                     modes.shaderRoundingModeRTEFloat32 != 0,
                     report.float_atomics.shaderBufferFloat32AtomicAdd != 0};
  features.doubles = {
      modes.shaderDenormPreserveFloat64 != 0, modes.shaderSignedZeroInfNanPreserveFloat64 != 0,
      modes.shaderRoundingModeRTEFloat64 != 0, report.float_atomics.shaderBufferFloat64AtomicAdd != 0};
  // NVIDIA's driver keeps subnormal floats when asked, though it does not say so. The probe checks that.
  if (modes.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY)
    features.floats.can_keep_subnormals = features.modes_cost_speed = true;
  features.has_double = core.shaderFloat64;
  features.has_8_bit_integers = newer.shaderInt8 && newer.storageBuffer8BitAccess;
  features.has_16_bit_integers = core.shaderInt16 && report.features11.storageBuffer16BitAccess;
  features.has_64_bit_atomics = newer.shaderBufferInt64Atomics && newer.shaderSharedInt64Atomics;
  // Vulkan promises no progress between groups, but NVIDIA's hardware starts them as it does for CUDA.
  features.starts_groups_in_order = report.properties.properties.vendorID == nvidia_vendor;
  features.pushed_words = std::min(report.properties.properties.limits.maxPushConstantsSize, 256U) / 8;

  constexpr u32 exchanges = VK_SUBGROUP_FEATURE_SHUFFLE_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT;
  const u32 width = report.properties11.subgroupSize;
  const bool varies = report.sizes.minSubgroupSize != report.sizes.maxSubgroupSize;
  adapter.pins_subgroups = varies && report.size_control.subgroupSizeControl &&
                           (report.sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  const bool has_subgroups = (report.properties11.subgroupSupportedOperations & exchanges) == exchanges &&
                             width <= 64 && (!varies || adapter.pins_subgroups);
  features.subgroup_width = has_subgroups ? width : 1;
}

void find_matrices(VkInstance instance, const Report& report, Adapter& adapter) {
  if (!report.cooperative.has_matrices || !report.size_control.computeFullSubgroups) return;
  using List = VkResult (*)(VkPhysicalDevice, u32*, CooperativeProduct*);
  const auto list = reinterpret_cast<List>(
      loader().vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  if (list == nullptr) return;
  const auto volume = [](const MatrixShape& shape) { return shape.rows * shape.columns * shape.depth; };
  for (const CooperativeProduct& offered : enumerate<CooperativeProduct>(list, adapter.handle)) {
    const auto consider = [&](ir::Factor factor, u32 given, u32 sum) {
      if (offered.types != std::array{given, given, sum, sum} || offered.saturates ||
          offered.scope != CooperativeProduct::of_subgroups)
        return;
      MatrixShape& best = adapter.features.matrices.try_emplace(factor, offered.shape).first->second;
      if (volume(offered.shape) > volume(best)) best = offered.shape;
    };
    if (report.features12.shaderFloat16)
      consider(ir::Factor::half, CooperativeProduct::f16, CooperativeProduct::f32);
    if (report.bfloat16.has_matrices)
      consider(ir::Factor::bfloat16, CooperativeProduct::bf16, CooperativeProduct::f32);
    consider(ir::Factor::i8, CooperativeProduct::s8, CooperativeProduct::s32);
  }
}

Traits traits_of(const Report& report, const Adapter& adapter) {
  const VkPhysicalDeviceLimits& limits = report.properties.properties.limits;
  // Vulkan does not tell the size of a cache, nor on every GPU the number of its units.
  Traits traits = plain_opencl_traits;
  if (const u32 units = report.nvidia.shaderSMCount + report.amd.activeComputeUnitCount; units > 0)
    traits.compute_units = units;
  if (adapter.info.is_simulated) traits.compute_units = host().traits.compute_units;
  traits.max_group_size =
      std::min({limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0], 1024U});
  if (adapter.pins_subgroups) {
    traits.max_group_size =
        std::min<i64>(traits.max_group_size,
                      i64{report.sizes.maxComputeWorkgroupSubgroups} * report.properties11.subgroupSize);
  }
  traits.subgroup_width = adapter.features.subgroup_width;
  traits.has_double = adapter.features.has_double;
  traits.has_64_bit_atomics = adapter.features.has_64_bit_atomics;
  traits.shared_bytes = limits.maxComputeSharedMemorySize;
  traits.memory_bytes = 0;
  for (const VkMemoryHeap& heap : std::span(adapter.memory.memoryHeaps, adapter.memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
      traits.memory_bytes = std::max<i64>(traits.memory_bytes, heap.size);
  }
  return traits;
}

VkPhysicalDeviceProperties properties_of(VkPhysicalDevice device) {
  VkPhysicalDeviceProperties properties;
  loader().vkGetPhysicalDeviceProperties(device, &properties);
  return properties;
}

Adapter describe(VkInstance instance, VkPhysicalDevice device, std::size_t ordinal) {
  const VkPhysicalDeviceProperties properties = properties_of(device);
  Adapter adapter{.handle = device, .info = {fmt::format("vulkan:{}", ordinal), properties.deviceName}};
  adapter.info.is_simulated = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  const auto lacking = [&](std::string_view what) {
    adapter.info.problem = fmt::format("the driver of {} lacks {}", adapter.info.model, what);
    return adapter;
  };
  if (properties.apiVersion < VK_API_VERSION_1_2) return lacking("Vulkan 1.2");
  const Report report(device);
  if (const std::string_view missing = missing_feature(report); !missing.empty()) return lacking(missing);
  const auto families =
      enumerate<VkQueueFamilyProperties>(loader().vkGetPhysicalDeviceQueueFamilyProperties, device);
  const auto serves = [](const VkQueueFamilyProperties& known) {
    return (known.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0 && known.timestampValidBits > 0;
  };
  // A queue without graphics does not wait behind a display's work.
  auto family = std::ranges::find_if(families, [&](const VkQueueFamilyProperties& known) {
    return serves(known) && (known.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0;
  });
  if (family == families.end()) family = std::ranges::find_if(families, serves);
  if (family == families.end()) return lacking("a compute queue with timestamps");

  adapter.queue_family = family - families.begin();
  adapter.tick_mask = ~u64{0} >> (64 - family->timestampValidBits);
  adapter.seconds_per_tick = properties.limits.timestampPeriod * 1e-9;
  adapter.most_groups = properties.limits.maxComputeWorkGroupCount[0];
  adapter.largest_allocation =
      std::min<u64>(report.properties11.maxMemoryAllocationSize, ir::max_buffer_bytes);
  adapter.identity =
      fmt::format("{} {} {} {} {} {}", properties.deviceName, report.properties12.driverName,
                  report.properties12.driverInfo, properties.driverVersion, report.properties11.subgroupSize,
                  digest({reinterpret_cast<const char*>(properties.pipelineCacheUUID), VK_UUID_SIZE}));
  adapter.info.model += fmt::format(", {}", report.properties12.driverInfo);
  loader().vkGetPhysicalDeviceMemoryProperties(device, &adapter.memory);
  read_features(report, adapter);
  find_matrices(instance, report, adapter);
  adapter.info.traits = traits_of(report, adapter);
  return adapter;
}

std::vector<Adapter> find_adapters() {
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Sennit", .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  VkInstance instance = nullptr;
  const VkResult status = loader().vkCreateInstance(&info, nullptr, &instance);
  if (status == VK_ERROR_INCOMPATIBLE_DRIVER) return {};
  expect(status, "starting the loader");
  auto devices = enumerate<VkPhysicalDevice>(loader().vkEnumeratePhysicalDevices, instance);
  std::ranges::stable_sort(devices, {}, [](VkPhysicalDevice device) {
    const VkPhysicalDeviceType type = properties_of(device).deviceType;
    return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 0 : type == VK_PHYSICAL_DEVICE_TYPE_CPU ? 2 : 1;
  });
  std::vector<Adapter> found;
  found.reserve(devices.size());
  for (VkPhysicalDevice device : devices) found.push_back(describe(instance, device, found.size()));
  return found;
}

}  // namespace

const std::vector<Adapter>& adapters() {
  loader().origin.require("Vulkan");
  static const auto& all = *new std::vector(find_adapters());  // never destroyed, like the devices
  return all;
}

VkDevice create_device(const Adapter& adapter) {
  // Only what is used is asked for: some features, such as robust access, cost speed.
  Report report(adapter.handle);
  const VkPhysicalDeviceFeatures core = report.features.features;
  const VkPhysicalDeviceVulkan11Features older = report.features11;
  const VkPhysicalDeviceVulkan12Features newer = report.features12;
  report.features.features = {
      .shaderFloat64 = core.shaderFloat64, .shaderInt64 = VK_TRUE, .shaderInt16 = core.shaderInt16};
  report.features11 = {
      .sType = older.sType, .pNext = older.pNext, .storageBuffer16BitAccess = older.storageBuffer16BitAccess};
  report.features12 = {.sType = newer.sType,
                       .pNext = newer.pNext,
                       .storageBuffer8BitAccess = newer.storageBuffer8BitAccess,
                       .shaderBufferInt64Atomics = newer.shaderBufferInt64Atomics,
                       .shaderSharedInt64Atomics = newer.shaderSharedInt64Atomics,
                       .shaderFloat16 = newer.shaderFloat16,
                       .shaderInt8 = newer.shaderInt8,
                       .timelineSemaphore = VK_TRUE,
                       .bufferDeviceAddress = VK_TRUE,
                       .vulkanMemoryModel = VK_TRUE,
                       .vulkanMemoryModelDeviceScope = VK_TRUE};
  report.cooperative.has_robust_access = VK_FALSE;
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &report.features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<u32>(report.extensions.size()),
                                .ppEnabledExtensionNames = report.extensions.data()};
  VkDevice device = nullptr;
  expect(loader().vkCreateDevice(adapter.handle, &info, nullptr, &device), "opening the device");
  return device;
}

}  // namespace sennit::backend::vulkan
