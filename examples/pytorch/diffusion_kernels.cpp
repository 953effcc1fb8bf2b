// A kernel and its adjoint for Python. They work in the memory of the caller's tensors, and on its stream.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <sennit/derivative.hpp>
#include <sennit/sennit.hpp>

namespace nb = nanobind;
using namespace sennit;

namespace {

/// One step of Perona and Malik's diffusion, which smooths an image and keeps its edges.
template <class Real>
const auto& diffusion() {
  static const auto made = for_each_2d(
      "diffuse",
      [](Val<i64> y, Val<i64> x, InView<Real, 2> image, In<Real> sharpness, OutView<Real, 2> result) {
        const auto flow_from = [&](Val<i64> row, Val<i64> column) {
          const Val<Real> rise =
              image(clamp(row, 0, image.extent(0) - 1), clamp(column, 0, image.extent(1) - 1)) - image(y, x);
          return rise / (1 + sharpness[0] * rise * rise);
        };
        result(y, x) =
            image(y, x) +
            (flow_from(y - 1, x) + flow_from(y + 1, x) + flow_from(y, x - 1) + flow_from(y, x + 1)) / 5;
      },
      {.labels = {"image", "sharpness", "result"}});
  return made;
}

/// Where a call runs: "cpu", or a name such as "cuda:0" with the address of a CUDA stream.
class Queue {
public:
  Queue(const std::string& name, std::uintptr_t stream)
      : device_(Device::open(name)),
        stream_(name == "cpu" ? device_.stream()
                              : wrap_stream(device_, reinterpret_cast<CUstream_st*>(stream))) {}

  template <class Real>
  void forward(nb::handle image, nb::handle sharpness, nb::handle result) const {
    const View<Real, 2> to = view<Real>(result);
    stream_.launch(diffusion<Real>(), to.extents(), view<Real>(image), borrow<Real>(sharpness).buffer, to);
    finish();
  }

  template <class Real>
  void backward(nb::handle image, nb::handle image_bar, nb::handle sharpness, nb::handle sharpness_bar,
                nb::handle result_bar) const {
    // An adjoint never looks at the values of an Out, so any array of that shape stands in for the result.
    const View<Real, 2> weights = view<Real>(result_bar);
    stream_.launch(adjoint(diffusion<Real>(), {.assigns = true}), weights.extents(),
                   Dual(view<Real>(image), view<Real>(image_bar)),
                   Dual(borrow<Real>(sharpness).buffer, borrow<Real>(sharpness_bar).buffer),
                   Dual(weights, weights));
    finish();
  }

private:
  /// DLPack's protocol for Python: whoever takes the tensor out of its capsule renames the capsule.
  template <class Real>
  Tensor<Real> borrow(nb::handle array) const {
    const nb::object capsule =
        array.attr("__dlpack__")(nb::arg("max_version") = nb::make_tuple(1, 0),
                                 nb::arg("stream") = is_cpu() ? nb::none() : nb::cast(-1));
    void* const managed = PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned");
    if (managed == nullptr) throw nb::python_error();
    Tensor<Real> tensor = from_dlpack<Real>(device_, static_cast<DLManagedTensorVersioned*>(managed));
    PyCapsule_SetName(capsule.ptr(), "used_dltensor_versioned");
    return tensor;
  }

  template <class Real>
  View<Real, 2> view(nb::handle array) const {
    const auto [buffer, shape, strides] = borrow<Real>(array);
    if (shape.size() != 2) throw nb::value_error("an image has two dimensions");
    return {buffer, {shape[0], shape[1]}, {strides[0], strides[1]}};
  }

  bool is_cpu() const { return device_.traits().kind == Traits::Kind::cpu; }
  /// On a GPU, the shared stream keeps the order.
  void finish() const {
    if (is_cpu()) stream_.synchronize();
  }

  Device device_;
  Stream stream_;
};

}  // namespace

NB_MODULE(diffusion_kernels, module) {
  nb::class_<Queue>(module, "Queue")
      .def(nb::init<const std::string&, std::uintptr_t>())
      .def("forward_float32", &Queue::forward<float>)
      .def("forward_float64", &Queue::forward<double>)
      .def("backward_float32", &Queue::backward<float>)
      .def("backward_float64", &Queue::backward<double>);
}
