// Ownership of a file descriptor.
#pragma once

#include <unistd.h>

#include <utility>

namespace pcclab {

/// Closes its file when it is destroyed.
class FileDescriptor {
public:
    FileDescriptor() = default;
    /// A negative number, as a failed system call returns, means that there is no file.
    explicit FileDescriptor(int number) : number_(number) {}
    FileDescriptor(FileDescriptor&& other) noexcept : number_(other.release()) {}
    FileDescriptor& operator=(FileDescriptor other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~FileDescriptor() {
        if (number_ >= 0) close(number_);
    }

    explicit operator bool() const { return number_ >= 0; }
    int get() const { return number_; }
    int release() { return std::exchange(number_, -1); }

private:
    int number_ = -1;
};

}  // namespace pcclab
