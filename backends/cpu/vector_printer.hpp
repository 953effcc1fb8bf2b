#pragma once
#include "cpu/cpp_printer.hpp"
namespace sennit::backend {
using VectorPrinter = CppPrinter;
}
