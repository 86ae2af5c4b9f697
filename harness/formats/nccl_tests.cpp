#include "formats/nccl_tests.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "formats/line_reader.hpp"
#include "formats/traces/words.hpp"
#include "workload/flow.hpp"

namespace pcclab {
namespace {

constexpr std::size_t most_rows = 10'000;

/// Without what a launcher put before it: "[1,0]<stdout>:", " 0: " or a timestamp in brackets.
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

/// Without a log message, which starts "host:pid:tid" and may follow a figure with no space between.
std::string_view without_log(std::string_view text) {
    const std::size_t tag = text.find(" NCCL ");
    if (tag == std::string_view::npos) return text.starts_with("NCCL ") ? "" : text;
    const std::size_t colon = std::min(text.find(':'), tag);
    const std::size_t word = text.find_last_of(" \t", colon == 0 ? 0 : colon - 1) + 1;
    return text.substr(0, word == 0 ? 0 : std::min(text.find_first_not_of("-0123456789", word), colon));
}

class Reader {
public:
    explicit Reader(const fs::path& path) : lines_(path, largest_stream) {}

    NcclTestsOutput read() {
        while (lines_.next_line()) {
            const std::string_view text = without_log(without_prefix(lines_.line()));
            if (text.starts_with('#')) {
                read_comment(text.substr(1));
            } else if (leading_ != 0) {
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
        if (!is_nccl_tests_heading(text)) return;
        if (leading_ != 0) lines_.fail("a second table starts here", "keep one run of one test in a file");
        leading_ = std::min(position("time"), position("cputime"));
        if (leading_ < 3 || leading_ > 5)
            lines_.fail("these are not the columns of nccl-tests", "give its output as it was printed");
        has_reduction_ = position("redop") < leading_;
        has_root_ = position("root") < leading_;
        half_ = (words_.size() - leading_) / 2;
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
        if (cells_.size() < leading_ + std::max<std::size_t>(3, 2 * half_)) return;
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
        const Time time = from_seconds(cell(leading_, "the time", 1e11) / 1e6);
        if (size <= Bytes{} || std::ranges::count(output_.rows, size, &NcclTestsOutput::Row::size) != 0) {
            ++left_out_;
            return;
        }
        if (output_.rows.size() == most_rows)
            lines_.fail(fmt::format("there are over {} sizes", most_rows), "keep fewer");
        output_.rows.push_back({size, time});
        const double algbw = cell(leading_ + 1, "algbw", 1e9);
        if (algbw <= best_algbw_) return;
        best_algbw_ = algbw;
        factor_ = cell(leading_ + 2, "busbw", 1e9) / algbw;
        shares_ = static_cast<double>(size.count()) / cell(1, "the count", 1e18) /
                  static_cast<double>(element_size(cells_[2]).value_or(4_B).count());
        reduction_ = has_reduction_ ? cells_[3] : "none";
        const double root = has_root_ ? cell(leading_ - 1, "the root", fabric::max_hosts) : -1;
        rooted_ = root >= 0;
        only_out_of_place_ =
            half_ >= 4 && cells_[leading_ + half_ + 3] == "N/A" && cells_[leading_ + 3] != "N/A";
        checked_ = half_ >= 4 && cells_[leading_ + 3] != "N/A";
        output_.root = rooted_ ? static_cast<std::uint32_t>(root) : 0;
    }

    std::optional<Operation> guess_operation() const {
        const bool reduces = !reduction_.empty() && !equal_ignoring_case(reduction_, "none");
        if (shares_ < 1.5) {
            if (rooted_) return reduces ? Operation::reduce : Operation::broadcast;
            // SendRecv prints a redop too, but with more than two ranks its bus factor gives it away.
            return reduces && (factor_ > 1.1 || output_.ranks <= 2) ? Operation::allreduce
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
        double ranks = shares_ >= 1.5 ? shares_ : 0;
        if (output_.operation == Operation::allreduce && factor_ < 2) {
            // Both bandwidths have two decimals, and the count must not hang on the last of them.
            const double slack = 0.015 / best_algbw_;
            const double most = factor_ + slack < 2 ? 2 / (2 - factor_ - slack) : INFINITY;
            ranks = most - 2 / (2 - factor_ + slack) < 1 ? 2 / (2 - factor_) : 0;
        }
        if (ranks < 1.5 || ranks > fabric::max_hosts) return;
        output_.ranks = static_cast<std::uint32_t>(std::lround(ranks));
        output_.remarks.push_back(
            fmt::format("it lists no ranks, and its figures come to {}", output_.ranks));
    }

    LineReader lines_;
    NcclTestsOutput output_;
    std::vector<std::string> words_;
    std::map<std::string, std::uint32_t> hosts_;
    /// Columns before the first time, and in each half after them.
    std::size_t leading_ = 0;
    std::size_t half_ = 0;
    bool has_reduction_ = false;
    bool has_root_ = false;
    std::vector<std::string> cells_;
    std::size_t left_out_ = 0;
    /// Of the row with the most digits.
    double best_algbw_ = 0;
    double factor_ = 1;
    double shares_ = 1;
    std::string reduction_;
    bool rooted_ = false;
    bool checked_ = false;
    bool only_out_of_place_ = false;
};

}  // namespace

bool is_nccl_tests_heading(std::string_view line) {
    if (line.size() > 1000) return false;
    const std::string text = upper_case(line);
    return text.find("ALGBW") != std::string::npos && text.find("COUNT") != std::string::npos &&
           text.find("TYPE") != std::string::npos && text.find(',', text.find("SIZE")) == std::string::npos;
}

NcclTestsOutput read_nccl_tests(const fs::path& path) {
    return Reader{path}.read();
}

}  // namespace pcclab
