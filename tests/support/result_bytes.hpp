// Compares result folders.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "results/json.hpp"
#include "system/files.hpp"

namespace pcclab::test {

/// Returns the names of the files in which two results differ. The host's figures do not count, nor the
/// report that shows them.
inline std::string differences(const fs::path& one, const fs::path& other) {
    const auto content = [](const fs::path& file) {
        if (!fs::exists(file)) return std::string{"missing"};
        if (file.filename() != "summary.json") return read_file(file);
        Json summary = read_json(file);
        summary.erase("host");
        return summary.dump();
    };
    std::string names = fs::exists(one / "summary.json") ? "" : "no result";
    for (const fs::path& folder : {one, other}) {
        for (const fs::directory_entry& entry : fs::directory_iterator{folder}) {
            const std::string name = entry.path().filename();
            if (entry.is_regular_file() && name != "report.html" && !name.starts_with('.') &&
                content(one / name) != content(other / name))
                names += name + ' ';
        }
    }
    return names;
}

}  // namespace pcclab::test
