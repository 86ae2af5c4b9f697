// Reads the JSON in which STG and ASTRA-sim list the ranks of each group, such as {"1": [0, 1], "2": [2, 3]}.
#include <algorithm>

#include "formats/format_table.hpp"
#include "formats/text/json_reader.hpp"
#include "formats/traces/chakra/chakra_capture.hpp"
#include "support/text.hpp"
#include "system/input_file.hpp"
#include "system/input_stream.hpp"
#include "topology/topology.hpp"

namespace pcclab::chakra {
namespace {

class GroupFileReader final : public JsonReader {
public:
    std::map<std::string, std::vector<std::uint32_t>> groups;

private:
    void on_value(std::string_view text) override {
        if (depth() != 2 || !key(1).empty() || ++members_ > max_trace_events) {
            throw InputError(origin(), "this is not a short list of each group's ranks",
                             R"(write it like {"1": [0, 1], "2": [2, 3]})");
        }
        ranks_.push_back(static_cast<std::uint32_t>(integer(text, 0, fabric::max_hosts - 1)));
    }

    void on_close() override {
        if (depth() == 1 && !ranks_.empty() && !groups.emplace(key(0), std::exchange(ranks_, {})).second)
            throw InputError(origin(), "group " + in_quotes(key(0)) + " comes twice", "list it once");
    }

    std::vector<std::uint32_t> ranks_;
    std::size_t members_ = 0;
};

/// A PyTorch trace may have the name that STG gives its groups, but its first key is no number.
bool starts_like_groups(const fs::path& path) {
    TextStream stream{path};
    const std::string_view text = stream.next();
    const std::size_t first = text.find_first_not_of(" \t\r\n{\"");
    return first != std::string_view::npos && text[first] >= '0' && text[first] <= '9';
}

/// A folder inside an archive does not exist by itself, so its files are those of the archive.
std::vector<fs::path> files_beside(const fs::path& file) {
    if (is_pipe(file)) return {};
    if (!file.has_parent_path()) return files_named(".");
    fs::path holder = file.parent_path();
    for (std::error_code ignored; holder.has_parent_path() && !fs::exists(holder, ignored);)
        holder = holder.parent_path();
    std::vector<fs::path> files = files_named(holder);
    std::erase_if(files, [&](const fs::path& other) { return other.parent_path() != file.parent_path(); });
    return files;
}

}  // namespace

void read_group_file(Capture& capture, const fs::path& trace) {
    const std::string trace_name = trace.filename();
    std::vector<fs::path> own;
    std::vector<fs::path> others;
    for (const fs::path& file : files_beside(trace)) {
        const std::string name = file.filename();
        const std::size_t suffix = name.rfind(".json");
        if (suffix == std::string::npos) continue;
        if (trace_name.starts_with(name.substr(0, suffix + 1)) && starts_like_groups(file)) {
            own.push_back(file);
        } else if (name.find("comm_group") != std::string::npos) {
            others.push_back(file);
        }
    }
    const std::vector<fs::path>& files = own.empty() ? others : own;
    if (files.size() > 1) {
        capture.input.trace.remarks.emplace_back(
            "several files beside it list groups, so none is read, and a group is the ranks that name it");
    }
    if (files.size() != 1) return;
    GroupFileReader reader;
    reader.read(files[0]);
    capture.input.side_files.push_back(printable(files[0].filename().string()));
    for (auto& [name, ranks] : reader.groups) {
        std::uint32_t& world = capture.input.world_size;
        if (!own.empty() || capture.group_indexes.contains(name))
            world = std::max(world, std::ranges::max(ranks) + 1);
        capture.listed_groups[name] = {std::move(ranks)};
    }
}

}  // namespace pcclab::chakra
