#include "formats/nccl_tests.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "formats/text/line_reader.hpp"
#include "formats/traces/nccl_names.hpp"
#include "workload/flow.hpp"

namespace pcclab {
namespace {

constexpr std::size_t most_rows = 10'000;

bool is_table_heading(std::string_view upper) {
    constexpr std::size_t longest = 1000;
    const auto has = [&](std::string_view word) { return upper.find(word) != std::string_view::npos; };
    return upper.size() <= longest && has("ALGBW") && has("COUNT") && has("TYPE") &&
           upper.find(',', upper.find("SIZE")) == std::string_view::npos;
}

/// Removes what a launcher put before a line: "[1,0]<stdout>:", " 0: " or a timestamp in brackets.
std::string_view without_prefix(std::string_view line) {
    for (;;) {
        line = trim(line);
        const std::size_t digits = std::min(line.find_first_not_of("0123456789"), line.size());
        std::size_t end = std::string_view::npos;
        if (line.starts_with('[')) end = line.find(']');
        if (line.starts_with('(')) end = line.find(')');
        if (line.starts_with("<std")) end = line.find('>');
        if (line.substr(digits).starts_with(':')) end = digits;
        if (end == std::string_view::npos) return line;
        line.remove_prefix(end + 1);
    }
}

/// Removes a log message, which starts "host:pid:tid" and may follow a figure with no space between.
std::string_view without_log(std::string_view text) {
    const std::size_t tag = text.find(" NCCL ");
    if (tag == std::string_view::npos) return text.starts_with("NCCL ") ? "" : text;
    const std::size_t colon = std::min(text.find(':'), tag);
    const std::size_t word = text.find_last_of(" \t", colon == 0 ? 0 : colon - 1) + 1;
    return text.substr(0, word == 0 ? 0 : std::min(text.find_first_not_of("-0123456789", word), colon));
}

class NcclTestsReader {
public:
    explicit NcclTestsReader(const fs::path& path) : lines_(path, largest_stream) {}

    NcclTestsOutput read() {
        while (lines_.next_line()) {
            const std::string_view text = without_log(without_prefix(lines_.line()));
            if (text.starts_with('#')) {
                read_comment(text.substr(1));
            } else if (first_time_column_ != 0) {
                read_figures(text);
            }
        }
        if (!cells_.empty())
            lines_.fail("the output stops inside a row", "copy all of it, or remove that row");
        if (output_.rows.empty())
            lines_.fail("there is no row of results", "give the whole output of an nccl-tests program");
        if (left_out_ != 0)
            output_.remarks.push_back(counted(left_out_, "row") +
                                      " with a size of 0, or with one that came before, will not run");
        for (const auto& host : hosts_) {
            output_.ranks += host.second;
            output_.gpus_per_server = std::max(output_.gpus_per_server, host.second);
        }
        if (!output_.operation) output_.operation = guess_operation();
        if (output_.ranks == 0) guess_ranks();
        return std::move(output_);
    }

private:
    void read_comment(std::string_view text) {
        words_.clear();
        for (const std::string& word : split(text, ' ')) {
            for (const std::string& part : split(word, '\t')) {
                if (!part.empty()) words_.push_back(part);
            }
        }
        const auto position = [&](std::string_view word) {
            return static_cast<std::size_t>(
                std::ranges::find_if(words_,
                                     [&](const std::string& own) { return equal_ignoring_case(own, word); }) -
                words_.begin());
        };
        if (position("starting:") + 1 < words_.size()) output_.operation = operation_named(words_.back());
        if (position("Rank") == 0 && position("on") + 1 < words_.size() &&
            position("device") + 3 < words_.size() && output_.rows.empty()) {
            if (++hosts_[words_[position("on") + 1]] > fabric::max_hosts || hosts_.size() > fabric::max_hosts)
                lines_.fail("there are too many ranks", "check that it is the right file");
            output_.gpu = printable(join(
                {words_.begin() + static_cast<std::ptrdiff_t>(position("device")) + 3, words_.end()}, " "));
        }
        if (!is_table_heading(upper_case(text))) return;
        if (first_time_column_ != 0)
            lines_.fail("a second table starts here", "keep one run of one test in a file");
        first_time_column_ = std::min(position("time"), position("cputime"));
        if (first_time_column_ < 3 || first_time_column_ > 5)
            lines_.fail("these are not the columns of nccl-tests", "give its output as it was printed");
        has_reduction_ = position("redop") < first_time_column_;
        has_root_ = position("root") < first_time_column_;
        columns_per_run_ = (words_.size() - first_time_column_) / 2;
    }

    /// Log lines may break a row in three, so its cells are gathered until it is whole.
    void read_figures(std::string_view text) {
        lines_.split(text);
        const auto& fields = lines_.fields();
        if (fields.empty()) return;
        if (!parse_number(fields[0])) {
            if (fields[0] == "...")
                output_.remarks.push_back(
                    fmt::format("line {} marks rows that were left out", lines_.line_number()));
            return;
        }
        const bool starts_row = fields.size() > 2 && !parse_number(fields[2]) && fields[2] != "N/A";
        if (starts_row != cells_.empty()) {
            lines_.fail(
                starts_row ? "the row before this one is not whole" : "these figures belong to no row",
                "give the output as it was printed");
        }
        cells_.insert(cells_.end(), fields.begin(), fields.end());
        // An old AlltoAll leaves its redop cell blank.
        if (starts_row && has_reduction_ && (cells_.size() == 3 || parse_number(cells_[3])))
            cells_.insert(cells_.begin() + 3, "");
        if (cells_.size() < first_time_column_ + std::max<std::size_t>(3, 2 * columns_per_run_)) return;
        add_row();
        cells_.clear();
    }

    double cell(std::size_t index, std::string_view what, double most) const {
        const double value = parse_number(cells_[index]).value_or(-2);
        if (value < -1 || value > most)
            lines_.fail(fmt::format("{} is {}", what, in_quotes(cells_[index])),
                        "give the output as it was printed");
        return value;
    }

    void add_row() {
        const Bytes size{
            static_cast<std::int64_t>(cell(0, "the size", static_cast<double>(largest_transfer.count())))};
        const Time time = from_seconds(cell(first_time_column_, "the time", 1e11) / 1e6);
        if (size <= Bytes{} || std::ranges::count(output_.rows, size, &NcclTestsOutput::Row::size) != 0) {
            ++left_out_;
            return;
        }
        if (output_.rows.size() == most_rows)
            lines_.fail(fmt::format("there are over {} sizes", most_rows), "keep fewer");
        output_.rows.push_back({size, time});
        const double algbw = cell(first_time_column_ + 1, "algbw", 1e9);
        if (algbw <= best_algbw_) return;
        best_algbw_ = algbw;
        bus_factor_ = cell(first_time_column_ + 2, "busbw", 1e9) / algbw;
        size_over_count_ = static_cast<double>(size.count()) / cell(1, "the count", 1e18) /
                           static_cast<double>(element_size(cells_[2]).value_or(4_B).count());
        reduction_ = has_reduction_ ? cells_[3] : "none";
        const double root = has_root_ ? cell(first_time_column_ - 1, "the root", fabric::max_hosts) : -1;
        rooted_ = root >= 0;
        only_out_of_place_ = columns_per_run_ >= 4 &&
                             cells_[first_time_column_ + columns_per_run_ + 3] == "N/A" &&
                             cells_[first_time_column_ + 3] != "N/A";
        checked_ = columns_per_run_ >= 4 && cells_[first_time_column_ + 3] != "N/A";
        output_.root = rooted_ ? static_cast<std::uint32_t>(root) : 0;
    }

    std::optional<Operation> guess_operation() const {
        const bool reduces = !reduction_.empty() && !equal_ignoring_case(reduction_, "none");
        if (size_over_count_ < 1.5) {
            if (rooted_) return reduces ? Operation::reduce : Operation::broadcast;
            // SendRecv prints a redop too, but with more than two ranks its bus factor differs.
            return reduces && (bus_factor_ > 1.1 || output_.ranks <= 2) ? Operation::allreduce
                                                                        : Operation::sendrecv;
        }
        if (reduces) return Operation::reducescatter;
        if (reduction_.empty()) return Operation::alltoall;
        // Since 2022 AllGather and AlltoAll have the same columns, but AlltoAll cannot check its result in
        // place.
        if (rooted_ || (has_reduction_ && !checked_)) return std::nullopt;
        return only_out_of_place_ ? Operation::alltoall : Operation::allgather;
    }

    void guess_ranks() {
        double ranks = size_over_count_ >= 1.5 ? size_over_count_ : 0;
        if (output_.operation == Operation::allreduce && bus_factor_ < 2) {
            // Both bandwidths are rounded to two decimals, and the count of ranks must not depend on that.
            const double slack = 0.015 / best_algbw_;
            const double most = bus_factor_ + slack < 2 ? 2 / (2 - bus_factor_ - slack) : INFINITY;
            ranks = most - 2 / (2 - bus_factor_ + slack) < 1 ? 2 / (2 - bus_factor_) : 0;
        }
        if (ranks < 1.5 || ranks > fabric::max_hosts) return;
        output_.ranks = static_cast<std::uint32_t>(std::lround(ranks));
        output_.remarks.push_back(fmt::format("it lists no ranks, and its figures imply {}", output_.ranks));
    }

    LineReader lines_;
    NcclTestsOutput output_;
    std::vector<std::string> words_;
    std::map<std::string, std::uint32_t> hosts_;
    /// The out-of-place run starts at this column, and the in-place run has as many columns after it.
    std::size_t first_time_column_ = 0;
    std::size_t columns_per_run_ = 0;
    bool has_reduction_ = false;
    bool has_root_ = false;
    std::vector<std::string> cells_;
    std::size_t left_out_ = 0;
    /// The rest describe the row with the highest bandwidth, whose figures have the most digits.
    double best_algbw_ = 0;
    double bus_factor_ = 1;
    double size_over_count_ = 1;
    std::string reduction_;
    bool rooted_ = false;
    bool checked_ = false;
    bool only_out_of_place_ = false;
};

/// The output may hold NCCL's log too, and counts as that log if it has the operations.
FormatMatch match_nccl_tests_line(const FileLine& line) {
    return is_table_heading(line.upper_case_text) ? FormatMatch::strong : FormatMatch::none;
}

FileDescription describe_nccl_tests(const fs::path& path) {
    const NcclTestsOutput output = read_nccl_tests(path);
    const auto [smallest, largest] = std::ranges::minmax(output.rows, {}, &NcclTestsOutput::Row::size);
    return {{"operation", output.operation ? FileDescription(name_of(*output.operation)) : FileDescription{}},
            {"ranks", null_if_unset(output.ranks)},
            {"gpus_per_server", null_if_unset(output.gpus_per_server)},
            {"gpu", null_if_unset(output.gpu)},
            {"sizes", output.rows.size()},
            {"min_bytes", smallest.size.count()},
            {"max_bytes", largest.size.count()},
            {"time_at_max_us", to_microseconds(largest.time)},
            {"warnings", output.remarks}};
}

WorkloadSize read_nccl_tests_size(const fs::path& path) {
    const NcclTestsOutput output = read_nccl_tests(path);
    return {output.ranks, output.gpus_per_server, output.gpu};
}

}  // namespace

NcclTestsOutput read_nccl_tests(const fs::path& path) {
    return NcclTestsReader{path}.read();
}

const FileFormat nccl_tests_format{.name = "nccl-tests",
                                   .title = "nccl-tests output",
                                   .match_line = match_nccl_tests_line,
                                   .describe = describe_nccl_tests,
                                   .read_size = read_nccl_tests_size};

}  // namespace pcclab
