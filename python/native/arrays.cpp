// Builds NumPy arrays, and the DLPack exporters inside shardpack.DeviceArray.
#include "native/arrays.h"

#include <fmt/format.h>

namespace shard::python {
namespace {

struct BoundDeviceMemory {
  std::shared_ptr<loading::DeviceBlock> block;
  nb::object array;  ///< Its capsules keep the block alive.
};

nb::capsule keeper_of(std::shared_ptr<void> owner) {
  using Owner = std::shared_ptr<void>;
  return {new Owner(std::move(owner)),
          [](void* held) noexcept { delete static_cast<Owner*>(held); }};
}

std::string name_of(nb::dlpack::dtype type) {
  using enum nb::dlpack::dtype_code;
  const auto code = static_cast<nb::dlpack::dtype_code>(type.code);
  const char* kind = code == UInt    ? "uint"
                     : code == Int   ? "int"
                     : code == Float ? "float"
                                     : "bfloat";
  return fmt::format("{}{}", kind, type.bits);
}

}  // namespace

nb::object to_array(void* data, nb::dlpack::dtype type, std::span<const std::size_t> shape,
                    std::shared_ptr<void> owner) {
  return nb::ndarray<nb::numpy>(data, shape.size(), shape.data(), keeper_of(std::move(owner)),
                                nullptr, type)
      .cast();
}

nb::object to_device_array(void* data, nb::dlpack::dtype type, std::span<const std::size_t> shape,
                           std::shared_ptr<loading::DeviceBlock> block) {
  nb::ndarray<nb::array_api> array(data, shape.size(), shape.data(), keeper_of(block), nullptr,
                                   type, nb::device::cuda::value, block->device());
  nb::list sizes;
  for (const std::size_t size : shape) sizes.append(size);
  return nb::module_::import_("shardpack._device")
      .attr("DeviceArray")(BoundDeviceMemory{std::move(block), array.cast()}, nb::tuple(sizes),
                           name_of(type).c_str());
}

void bind_device_memory(nb::module_& module) {
  nb::class_<BoundDeviceMemory>(module, "DeviceMemory")
      .def_ro("array", &BoundDeviceMemory::array)
      .def_prop_ro("device", [](const BoundDeviceMemory& memory) { return memory.block->device(); })
      .def("add_stream", [](const BoundDeviceMemory& memory, std::uintptr_t stream) {
        memory.block->add_stream(stream);
      });
}

}  // namespace shard::python
