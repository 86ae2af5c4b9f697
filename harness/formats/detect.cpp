#include "formats/detect.hpp"

#include <algorithm>

#include "formats/hpcc_config.hpp"
#include "formats/line_reader.hpp"
#include "formats/simai_workload.hpp"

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

}  // namespace

Format detect_format(const fs::path& path) {
    if (fs::is_directory(path) && fs::exists(path / "compare.json")) return Format::comparison;
    if (fs::is_directory(path)) {
        return fs::exists(path / "summary.json") ? Format::result : Format::firmware_source;
    }
    if (path.extension() == ".c") return Format::firmware_source;
    const std::string content = read_file(path);
    if (content.starts_with("\177ELF")) return Format::firmware_image;

    LineReader lines{path};
    if (!lines.next()) return path.extension() == ".toml" ? Format::scenario : Format::unknown;
    if (is_simai_policy(lines.fields()[0])) return Format::simai_workload;
    if (parse_number(lines.fields()[0]) || lines.fields()[0].starts_with("0b")) return detect_table(lines);
    do {
        const std::string_view word = lines.fields()[0];
        if (HpccConfig::is_telltale_key(word)) return Format::hpcc_config;
        if (word.starts_with("[topology") || word.starts_with("[[job") || word.starts_with("topology")) {
            return Format::scenario;
        }
    } while (lines.next());
    return path.extension() == ".toml" ? Format::scenario : Format::unknown;
}

}  // namespace pcclab
