// Reads the text that nccl-tests prints. Each kind of line is found by its own words, so that it makes no
// difference what a launcher or a collector of logs has put before it.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "formats/nccl-tests/nccl_tests_table.hpp"
#include "formats/text/line_reader.hpp"
#include "formats/traces/nccl_names.hpp"
#include "topology/topology.hpp"

namespace pcclab::nccl_tests {
namespace {

/// Open MPI tags each piece of output, as in "[1,0]<stdout>:", and a row comes in several pieces.
void blank_mpi_tags(std::string& line) {
    constexpr std::size_t longest_tag = 100;
    for (std::size_t at = 0; (at = line.find('<', at)) != std::string::npos; ++at) {
        const std::string_view tag = std::string_view{line}.substr(at, 9);
        if (!equal_ignoring_case(tag, "<stdout>:") && !equal_ignoring_case(tag, "<stderr>:")) continue;
        const std::size_t from = at - std::min(at, longest_tag);
        const std::size_t open = std::string_view{line}.substr(from, at - from).rfind('[');
        const std::size_t start = open != std::string::npos && line[at - 1] == ']' ? from + open : at;
        std::fill_n(line.begin() + static_cast<std::ptrdiff_t>(start), at + tag.size() - start, ' ');
    }
}

/// Some launchers colour their prefixes.
void blank_colours(std::string& line) {
    for (std::size_t at = 0; (at = line.find("\x1b[", at)) != std::string::npos;) {
        const std::size_t end = std::min(line.find_first_not_of("0123456789;", at + 2), line.size() - 1);
        for (; at <= end; ++at) line[at] = ' ';
    }
}

/// Returns the word that follows a phrase, or an empty one.
std::string_view word_after(Words words, std::initializer_list<std::string_view> phrase) {
    const auto found =
        std::search(words.begin(), words.end(), phrase.begin(), phrase.end(), equal_ignoring_case);
    return words.end() - found > std::ssize(phrase) ? found[std::ssize(phrase)] : std::string_view{};
}

class TextOutputReader {
public:
    explicit TextOutputReader(const fs::path& path) : lines_(path, largest_stream) {}

    PrintedOutput read() {
        while (lines_.next_line()) {
            split_line();
            take_log_message();
            if (!words_.empty()) read_line();
        }
        if (row_ && !has_sized_row_) lines_.fail("the output stops inside a row", "copy all of it");
        abandon_row();
        if (!headless_lines_.empty()) {
            output_.remarks.push_back(fmt::format("the rows at line {} have no heading, and will not run",
                                                  spans_text(headless_lines_)));
        }
        return std::move(output_);
    }

private:
    /// The parts of a test, in the order in which they are printed.
    enum class Part : std::uint8_t { version, name, options, devices, table, closing };

    PrintedTest& printed() { return output_.tests.back(); }

    /// A part that cannot come next in the present test starts another.
    PrintedTest& enter(Part part, bool continues = false) {
        if (output_.tests.empty() || part < part_ || (part == part_ && !continues)) {
            abandon_row();
            output_.add_test(lines_.origin());
            table_.reset();
        }
        part_ = part;
        return printed();
    }

    void split_line() {
        constexpr std::size_t longest = 2000;
        blank_colours(text_.assign(lines_.line().substr(0, longest)));
        blank_mpi_tags(text_);
        words_.clear();
        const auto is_space = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
        const std::string_view text = text_;
        for (const char* start = text.begin();
             (start = std::find_if_not(start, text.end(), is_space)) != text.end();) {
            const char* end = std::find_if(start, text.end(), is_space);
            words_.emplace_back(std::exchange(start, end), end);
        }
    }

    /// Removes a message of NCCL's own from the end of the line.
    void take_log_message() {
        constexpr std::array<std::string_view, 5> kinds{"INFO", "WARN", "TRACE", "CALL", "version"};
        for (std::size_t at = 0; at + 1 < words_.size(); ++at) {
            const std::string_view word = words_[at];
            if (word.size() < 4 || !equal_ignoring_case(word.substr(word.size() - 4), "NCCL") ||
                position_of(kinds, words_[at + 1]) == kinds.size())
                continue;
            const Words message = Words{words_}.subspan(at + 1);
            if (message.size() > 1 && equal_ignoring_case(message[0], "version")) read_version(message[1]);
            if (message.size() > 3 && equal_ignoring_case(message[2], "version")) read_version(message[3]);
            if (message.size() > 6 && equal_ignoring_case(message[4], "environment"))
                output_.add_variable(message[1], message[6]);
            words_[at].remove_suffix(4);
            words_.resize(words_[at].empty() ? at : at + 1);
        }
    }

    void read_version(std::string_view word) {
        const std::string_view version = word.substr(0, word.find_first_not_of("0123456789."));
        if (std::ranges::count(version, '.') == 2) version_ = version;
    }

    void read_line() {
        const std::optional<std::size_t> start = RowTable::find_row(words_);
        const auto mark =
            std::ranges::find_if(words_, [](std::string_view word) { return word.ends_with('#'); });
        const bool is_comment = mark != words_.end() || words_[0].starts_with('#');
        if (start && !is_comment) {
            begin_row(Words{words_}.subspan(*start));
        } else if (const std::size_t size = position_of(words_, "size");
                   position_of(words_, "count") == size + 1 && is_table_heading(upper_case(text_))) {
            prefix_words_ = mark == words_.end() ? size
                                                 : static_cast<std::size_t>(mark - words_.begin()) +
                                                       std::size_t{mark->size() > 1};
            read_heading(Words{words_}.subspan(size));
        } else if (!read_opening() && !read_device() && !read_closing()) {
            if (!is_comment && table_ && part_ == Part::table) read_other_line_of_table();
            read_labels();
        }
    }

    std::int64_t whole_number(std::string_view word, std::string_view what, std::int64_t least,
                              std::int64_t most) const {
        const std::optional<std::int64_t> value = whole_number_in(word, most);
        if (!value || *value < least) {
            lines_.fail(fmt::format("{} is {}", what, in_quotes(word)),
                        fmt::format("write a whole number from {} to {}", least, most));
        }
        return *value;
    }

    bool read_opening() {
        if (!word_after(words_, {"nccl-tests", "version"}).empty()) {
            const std::string_view code = words_.back().substr(words_.back().find('=') + 1);
            NcclTest& test = enter(Part::version).test;
            if (const auto number = whole_number_in(code, INT32_MAX))
                test.nccl_version = version_text(*number);
        } else if (const std::string_view name = word_after(words_, {"test", "starting:"}); !name.empty()) {
            enter(Part::name).program = name;
        } else if (!word_after(words_, {"nThread"}).empty() && !word_after(words_, {"nGpus"}).empty()) {
            const auto is_on = [&](std::string_view option) {
                return parse_number(word_after(words_, {option})).value_or(0) != 0;
            };
            PrintedTest& own = enter(Part::options);
            own.has_opening = true;
            own.uses_graphs = is_on("graph:");
            own.is_unaligned = is_on("unalign:");
            if (const std::string_view count = word_after(words_, {"agg", "iters:"}); !count.empty())
                own.test.aggregated =
                    static_cast<std::uint32_t>(whole_number(count, "agg iters", 1, most_aggregated));
        } else if (part_ == Part::options && !word_after(words_, {"Blocking", "Enabled:"}).empty()) {
            printed().blocks = true;
        } else {
            return false;
        }
        return true;
    }

    /// Reads "Rank 0 Group 0 Pid 1 on HOST device 0 [BUS] NAME", in which the group is optional.
    bool read_device() {
        const Words words = Words{words_}.subspan(position_of(words_, "Rank"));
        const std::size_t device = position_of(words, "device");
        if (device + 1 >= words.size() || device < 4 || !equal_ignoring_case(words[device - 2], "on") ||
            position_of(words, "Pid") > device)
            return false;
        const auto rank =
            static_cast<std::uint32_t>(whole_number(words[1], "the rank", 0, fabric::max_hosts - 1));
        const std::string_view group = word_after(words.first(device - 2), {"Group"});
        const Words name = words.subspan(std::min(device + 3, words.size()));
        std::vector<Device>& devices = enter(Part::devices, rank != 0).devices;
        constexpr std::size_t most_devices = 1'000'000;
        if (++devices_ > most_devices)
            lines_.fail(fmt::format("there are over {} `Rank` lines", with_commas(most_devices)),
                        "keep fewer tests in one file");
        devices.push_back({lines_.line_number(), rank,
                           group.empty() ? 0 : whole_number(group, "the group", 0, INT32_MAX),
                           std::string{words[device - 1]},
                           static_cast<std::uint32_t>(
                               whole_number(words[device + 1], "the device", 0, fabric::max_hosts - 1)),
                           printable(join({name.begin(), name.end()}, " ").substr(0, longest_name))});
        return true;
    }

    bool read_closing() {
        const std::string_view errors = word_after(words_, {"bounds", "values", ":"});
        const std::string_view average = word_after(words_, {"bus", "bandwidth", ":"});
        const std::string_view name = word_after(words_, {"test", "concluded:"});
        if (!table_ || (errors.empty() && average.empty() && name.empty())) return false;
        abandon_row();
        part_ = Part::closing;
        printed().has_closing = true;
        if (!errors.empty()) printed().failed_its_check = errors != "0";
        if (!average.empty()) printed().average_busbw = figure_in(average, 1e9);
        if (printed().program.empty()) printed().program = name;
        return true;
    }

    void read_heading(Words heading) {
        PrintedTest& own = enter(Part::table);
        table_.emplace(heading, std::exchange(only_in_place_, false), own, lines_.origin());
        if (own.test.nccl_version.empty()) own.test.nccl_version = version_;
        if (mentioned_.size() == 1) own.mentioned = *mentioned_.begin();
        version_.clear();
        mentioned_.clear();
    }

    /// Reads the lines above and below the heading, and any mention of a program's name.
    void read_labels() {
        const auto has = [&](std::string_view word) { return position_of(words_, word) < words_.size(); };
        if (has("in-place")) only_in_place_ = !has("out-of-place");
        constexpr std::array<std::string_view, 5> units{"(B)", "(elements)", "(us)", "(GB/s)", "(%)"};
        const std::size_t count_unit = position_of(words_, "(elements)");
        for (std::size_t at = count_unit - 1; count_unit < words_.size() && at < words_.size(); ++at) {
            if (words_[at].starts_with('(') && position_of(units, words_[at]) == units.size()) {
                lines_.fail(fmt::format("nccl-tests has no column in {}", in_quotes(words_[at])),
                            "give its output as it was printed, in B, us and GB/s");
            }
        }
        for (std::string_view word : words_) {
            word.remove_prefix(word.find_last_of('/') + 1);
            if (word.find('_') == std::string_view::npos ||
                upper_case(word).find("_PERF") == std::string::npos)
                continue;
            if (const std::optional<Operation> operation = operation_named(word))
                mentioned_.insert(*operation);
        }
    }

    void begin_row(Words words) {
        abandon_row();
        if (!table_ || part_ != Part::table) {
            note_line(headless_lines_, lines_.line_number());
            return;
        }
        row_ = table_->take_start(words);
        if (row_) {
            row_->line = lines_.line_number();
            continue_row(words);
        } else {
            note_line(printed().broken_lines, lines_.line_number());
        }
    }

    void continue_row(Words words) {
        while (!table_->is_whole(*row_)) {
            if (words.empty() || !parse_number(words[0])) return;
            if (!table_->take_half(words, *row_)) return abandon_row();
        }
        if (!table_->may_end_with(words)) return abandon_row();
        has_sized_row_ |= row_->size > Bytes{};
        output_.add_row(*std::exchange(row_, std::nullopt), lines_.origin());
    }

    /// The line may be the rest of a row, a row that is damaged, or the output of something else.
    void read_other_line_of_table() {
        const Words words = Words{words_}.subspan(std::min(prefix_words_, words_.size()));
        const auto is_number = [](std::string_view word) { return parse_number(word).has_value(); };
        const auto numbers = static_cast<std::size_t>(std::ranges::count_if(words, is_number));
        if (words.size() == 1 && (words[0].starts_with("...") || words[0] == "…")) {
            note_line(printed().omitted_lines, lines_.line_number());
        } else if (row_ && words.size() >= 3 && std::ranges::all_of(words.first(2), is_number)) {
            continue_row(words);
        } else if ((numbers >= 4 && 2 * numbers > words.size()) ||
                   (!row_ && numbers != 0 && numbers + 1 >= words.size() && lines_.is_unterminated())) {
            note_line(printed().broken_lines, lines_.line_number());
        }
    }

    void abandon_row() {
        if (row_) note_line(printed().broken_lines, std::exchange(row_, std::nullopt)->line);
    }

    void note_line(std::vector<std::uint32_t>& list, std::uint32_t line) {
        if (++noted_lines_ > most_rows)
            lines_.fail(fmt::format("over {} rows cannot be read", with_commas(most_rows)),
                        "check that it is the right file");
        list.insert(std::ranges::upper_bound(list, line), line);
    }

    LineReader lines_;
    std::string text_;
    std::vector<std::string_view> words_;
    PrintedOutput output_;
    Part part_ = Part::version;
    std::optional<RowTable> table_;
    /// A launcher has put this many words before the heading, and so before each line of the table.
    std::size_t prefix_words_ = 0;
    /// This row is not whole yet.
    std::optional<NcclTest::Row> row_;
    bool has_sized_row_ = false;
    std::vector<std::uint32_t> headless_lines_;
    std::size_t noted_lines_ = 0;
    std::size_t devices_ = 0;
    /// The rest were seen since the last heading, and belong to the next.
    bool only_in_place_ = false;
    std::string version_;
    std::set<Operation> mentioned_;
};

}  // namespace

PrintedOutput read_text_output(const fs::path& path) {
    return TextOutputReader{path}.read();
}

}  // namespace pcclab::nccl_tests
