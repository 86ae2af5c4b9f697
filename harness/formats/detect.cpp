#include "formats/detect.hpp"

#include <algorithm>

#include "formats/hpcc_config.hpp"
#include "formats/line_reader.hpp"
#include "formats/nccl_tests.hpp"
#include "formats/simai_workload.hpp"
#include "formats/traces/readers.hpp"

namespace pcclab {
namespace {

Format detect_table(LineReader& lines) {
    const std::size_t first = lines.fields().size();
    if (first == 3 || first == 6) return Format::topology;
    if (first == 2) return Format::size_distribution;
    if (first == 8) return Format::completion_times;
    if (first != 1) return Format::unknown;

    // Both start with a count. A node list then has that many ids, on one line or on many.
    const double count = parse_number(lines.fields()[0]).value_or(0);
    lines.next();
    const std::size_t second = lines.fields().size();
    const bool is_row = (second == 5 || second == 6) &&
                        (static_cast<double>(second) != count || lines.count_surplus_rows() != 0);
    return is_row ? Format::flows : Format::node_list;
}

/// By the keys near its start.
Format detect_json(std::string_view start) {
    const auto has = [&](std::string_view key) {
        return start.find('"' + std::string{key} + '"') != std::string_view::npos;
    };
    if (has("traceEvents") || has("distributedInfo") || has("deviceProperties")) return Format::kineto;
    if (has("pg_config") || has("entries") || has("pg_status")) return Format::flight_recorder;
    return has("vocab_size") || has("model_type") || has("hidden_size") ? Format::model_config
                                                                        : Format::unknown;
}

/// The formats that their first line gives away.
Format detect_heading(std::string_view line) {
    std::string text = upper_case(trim(line).substr(0, 1000));
    std::erase_if(text, [](char c) { return c == '"' || c == ' ' || c == '\t'; });
    if (text.starts_with("PCCLAB-TRACE")) return Format::pcclab_trace;
    if (text.starts_with("FILENAME") || text.starts_with("LAYER_NAME,")) return Format::end_to_end;
    if (text.starts_with("TRAIN_ITER:")) return Format::aiob_profile;
    const bool is_csv = text.find("COMM_TYPE") != std::string::npos || text.starts_with("[RANK") ||
                        text.starts_with("[PP_STAGE");
    return is_csv ? Format::aicb_csv : Format::unknown;
}

Format detect_keys(const LineReader& lines) {
    if (lines.fields().empty()) return Format::unknown;
    const std::string_view word = lines.fields()[0];
    if (HpccConfig::is_telltale_key(word)) return Format::hpcc_config;
    if (word.starts_with("[topology") || word.starts_with("[[job") || word.starts_with("topology.") ||
        word == "topology" || word.starts_with("topology=")) {
        return Format::scenario;
    }
    const bool is_section = equal_ignoring_case(word, "TP:") || equal_ignoring_case(word, "DP:") ||
                            equal_ignoring_case(word, "EP:") || equal_ignoring_case(word, "PP:");
    return is_section && lines.fields().size() == 1 ? Format::bus_bandwidths : Format::unknown;
}

/// The output of nccl-tests may hold NCCL's log, and is that log if it has the operations.
Format detect_by_any_line(const fs::path& path) {
    constexpr std::uint32_t most_lines = 2'000'000;
    LineReader lines{path, largest_stream};
    Format format = Format::unknown;
    while (lines.next_line() && lines.line_number() < most_lines) {
        const std::string text = upper_case(lines.line());
        const std::size_t tag = text.find("NCCL");
        if (tag != std::string::npos && text.find("INFO", tag) == text.find_first_not_of(" \t", tag + 4)) {
            if (text.find("OPCOUNT") != std::string::npos) return Format::nccl_log;
            if (format == Format::unknown) format = Format::nccl_log;
        }
        if (is_nccl_tests_heading(text)) format = Format::nccl_tests;
        if (format != Format::unknown) continue;
        lines.split(lines.line());
        if (const Format keyed = detect_keys(lines); keyed != Format::unknown) return keyed;
    }
    return format;
}

Format detect_text(const fs::path& path) {
    TextStream stream{path};
    if (const std::string_view start = trim(stream.next()); start.starts_with('{')) return detect_json(start);
    LineReader lines{path, largest_stream};
    if (lines.next()) {
        const std::string_view word = lines.fields()[0];
        if (is_simai_policy(word)) return Format::simai_workload;
        if (const Format format = detect_heading(lines.line()); format != Format::unknown) return format;
        const auto is_number = [](std::string_view field) { return parse_number(field).has_value(); };
        const bool is_row = lines.fields().size() <= 8 && lines.line().find(':') == std::string_view::npos;
        if ((is_number(word) || word.starts_with("0b")) && is_row && lines.line_number() == 1)
            return detect_table(lines);
        if (const Format format = detect_by_any_line(path); format != Format::unknown) return format;
        if (is_number(word) || word.starts_with("0b")) return detect_table(lines);
    }
    return path.extension() == ".toml" ? Format::scenario : Format::unknown;
}

Format detect_file(const fs::path& path) {
    if (path.extension() == ".c") return Format::firmware_source;
    ByteStream bytes{path};
    const std::string_view start = bytes.next();
    if (start.starts_with("\177ELF")) return Format::firmware_image;
    if (starts_like_chakra(path) || path.extension() == ".et") return Format::chakra;
    // Protocols 2 to 5.
    if (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5) return Format::pickle;
    const bool is_utf16 = start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
    return is_utf16 || start.find('\0') == std::string_view::npos ? detect_text(path) : Format::unknown;
}

}  // namespace

Format detect_format(const fs::path& path) {
    if (!fs::is_directory(path)) return detect_file(path);
    if (fs::exists(path / "compare.json")) return Format::comparison;
    if (fs::exists(path / "summary.json")) return Format::result;
    const std::vector<fs::path> files = files_named(path);
    if (std::ranges::any_of(files, [](const fs::path& file) { return file.extension() == ".c"; }))
        return Format::firmware_source;
    for (const fs::path& file : files) {
        if (const Format format = detect_file(file); is_trace(format) || format == Format::pickle)
            return format;
    }
    return Format::firmware_source;
}

}  // namespace pcclab
