#pragma once

#include <string>

namespace CLI {
class App;
}

namespace sennit::app {

/// `sennit devices`
void print_devices(bool as_json);

/// `sennit bundle`: each kernel's target, size and name.
void print_bundle(const std::string& path);

/// `sennit emit`: a kernel's source, or the kernels' names if `kernel` is empty.
void print_kernel(const std::string& kernel, const std::string& target);

/// `sennit sem` and its subcommands.
void add_sem_command(CLI::App& app);

/// `sennit select`, `sennit reduce` and `sennit pack`.
void add_table_commands(CLI::App& app);

}  // namespace sennit::app
