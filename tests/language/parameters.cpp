// Structs of buffers and scalars as one parameter.

#include "sennit/sennit.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

using namespace sennit;

namespace {

template <class Real>
struct LinearTerms {
  SENNIT_PARAMETERS((In<Vec<Real, 2>>)pairs, (Val<Real>)scale, (std::vector<In<Real>>)extras,
                    (std::vector<Val<Real>>)weights);

  Val<Real> at(Val<i64> i) const {
    Val<Real> sum = scale * pairs[i].x + pairs[i].y;
    for (std::size_t k = 0; k < extras.size(); ++k) sum += weights[k] * extras[k][i];
    return sum;
  }
};

struct TermsAndTable {
  SENNIT_PARAMETERS((LinearTerms<float>)terms, (InView<float, 2>)table, (Val<u8>)row);
};

struct TermResults {
  SENNIT_PARAMETERS((Out<float>)sums);
};

auto terms_kernel(const std::vector<std::string>& labels = {}) {
  return for_each("terms",
                  [](Val<i64> i, const TermsAndTable& given, Val<float> offset, const TermResults& results) {
                    results.sums[i] = given.terms.at(i) + given.table(given.row, i) + offset;
                  },
                  {.labels = labels, .lengths = {2, 2}});
}

TermsAndTable::Arguments some_terms(const Device& device) {
  const auto buffer = [&](const std::vector<float>& values) { return Buffer(device, values); };
  return {.terms = {.pairs = Buffer(device, std::vector<float2>{{1, 2}, {3, 4}}),
                    .scale = 10,
                    .extras = {buffer({1, 2}), buffer({3, 4})},
                    .weights = {100, 1000}},
          .table = View<float, 2>(buffer({0, 0, 0.5f, 0.25f}), {2, 2}),
          .row = 1};
}

}  // namespace

TEST_CASE("a parameter struct carries buffers, scalars, lists, views and other structs") {
  test::on_each_device([](const Device& device) {
    const auto& terms = device.cached("terms", [] { return terms_kernel(); });
    TermsAndTable::Arguments given = some_terms(device);
    const Buffer<float> sums(device, 2);
    device.launch(terms, 2, given, 1.0f, {.sums = sums});
    CHECK(sums.read() == std::vector<float>{3113.5f, 4235.25f});

    given.row = 0;
    const Recording recording(device,
                              [&](const Stream& stream) { stream.launch(terms, 2, given, 0.0f, {sums}); });
    given.terms.scale = 0;  // too late for the recording
    device.stream().replay(recording);
    CHECK(sums.read() == std::vector<float>{3112, 4234});

    const auto places = for_each_2d(
        "places", [](Val<i64> y, Val<i64> x, const TermResults& to) { to.sums[y] = cast<float>(y + x); });
    device.launch(places, {2, 1}, {.sums = sums});
    CHECK(sums.read() == std::vector<float>{0, 1});
  });
}

TEST_CASE("a parameter struct's names are in errors and in generated source") {
  const Device device = Device::open("check");
  TermsAndTable::Arguments given = some_terms(device);
  const Buffer<float> sums(device, 2);
  test::check_error([&] { device.launch(terms_kernel(), 2, given, 0.0f, {given.terms.extras[1]}); },
                    {"'terms.extras[1]' and 'sums' overlap"});
  test::check_error([&] { given.row = 256; }, {"256", "u8"});
  given.terms.weights.pop_back();
  test::check_error([&] { device.launch(terms_kernel({"given"}), 2, given, 0.0f, {sums}); },
                    {"given.terms.weights is a list of 1"});
  test::check_error([] { terms_kernel({"a", "b", "c", "d"}); }, {"4 labels are given for 3 parameters"});

  for (const char* target : {"cuda", "opencl", "cpp", "kokkos"}) {
    const std::string source = emit(terms_kernel(), target);
    for (const char* name : {"terms_pairs", "terms_scale", "argument_2", "sums"})
      CHECK(source.find(name) != std::string::npos);
  }
  // In an exported header only the view is one, although scalars follow other buffers too.
  const std::string exported = emit(terms_kernel(), "kokkos");
  CHECK(exported.find("table_a3 has 2 dimensions") != std::string::npos);
  CHECK(exported.find("terms_pairs_a0 must be contiguous") != std::string::npos);
}
