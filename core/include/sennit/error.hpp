#pragma once

#include <stdexcept>

namespace sennit {

/// Everything that Sennit throws. The device stays usable, unless a kernel faulted on it.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A kernel breaks a rule of the language, or its lambda threw.
class TraceError : public Error {
public:
  using Error::Error;
};

/// A device's compiler is missing, or refused the generated source.
class CompileError : public Error {
public:
  using Error::Error;
};

class OutOfMemory : public Error {
public:
  using Error::Error;
};

class DeviceUnavailable : public Error {
public:
  using Error::Error;
};

}  // namespace sennit
