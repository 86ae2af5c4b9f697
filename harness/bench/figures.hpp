// What the cases of `pcclab bench` share.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "system/process.hpp"

namespace pcclab {

/// Is told what is about to be measured.
using BenchProgress = std::function<void(const std::string& step)>;

/// One measurement of a case.
struct BenchFigure {
    std::string name;
    double value;
    std::string unit;
};

inline double megabytes(Bytes size) {
    return static_cast<double>(size.count()) / 1e6;
}

/// Keeps the quickest of several tries, which is the one that the machine's noise touched least. Throws
/// InputError if `program` failed.
void keep_best(std::optional<ResourceUsage>& best, const ProgramOutput& finished, const std::string& program);

/// Returns the best of `repeat` runs of pcclab itself, in `folder`.
ResourceUsage time_pcclab(std::vector<std::string> arguments, const std::filesystem::path& folder,
                          int repeat);

}  // namespace pcclab
