#include "formats/requests/request_trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/file_format.hpp"
#include "formats/requests/request_fields.hpp"
#include "support/named.hpp"
#include "support/text.hpp"
#include "system/input_stream.hpp"

namespace pcclab {
namespace {

constexpr std::size_t most_rows = 10'000'000;

constexpr auto field_names = std::to_array<Named<RequestField>>({
    {RequestField::time, "TIMESTAMP"},
    {RequestField::time, "ARRIVEDAT"},
    {RequestField::time, "ARRIVALS"},
    {RequestField::prompt, "CONTEXTTOKENS"},
    {RequestField::prompt, "REQUESTTOKENS"},
    {RequestField::prompt, "NUMPREFILLTOKENS"},
    {RequestField::prompt, "INPUTLENGTH"},
    {RequestField::prompt, "PROMPTTOKENS"},
    {RequestField::output, "GENERATEDTOKENS"},
    {RequestField::output, "RESPONSETOKENS"},
    {RequestField::output, "NUMDECODETOKENS"},
    {RequestField::output, "OUTPUTLENGTH"},
    {RequestField::output, "OUTPUTTOKENS"},
    {RequestField::pieces, "HASHIDS"},
});

std::string plain_name(std::string_view name) {
    std::string plain = upper_case(name);
    std::erase_if(plain, [](unsigned char letter) { return std::isalnum(letter) == 0; });
    return plain;
}

FormatMatch match_request_json(const FileStart& start) {
    return certain_if(start.has_json_key({"input_length"}) && start.has_json_key({"output_length"}));
}

FormatMatch match_request_heading(const FileLine& line) {
    const std::string_view text = line.upper_case_text;
    const bool may_be =
        text.find("TOKENS") != std::string_view::npos || text.find("LENGTH") != std::string_view::npos;
    return may_be && separator_of_request_heading(text) ? FormatMatch::certain_if_first : FormatMatch::none;
}

FileDescription describe_lengths(const RequestTrace& trace, std::uint32_t Request::*length) {
    std::vector<std::uint32_t> all;
    double total = 0;
    for (const RequestTrace::Row& row : trace.rows) total += all.emplace_back(row.request.*length);
    std::ranges::sort(all);
    return {{"mean", total / static_cast<double>(all.size())},
            {"median", all[all.size() / 2]},
            {"p99", all[all.size() * 99 / 100]},
            {"most", all.back()}};
}

FileDescription describe_request_trace(const fs::path& path) {
    RequestTrace trace = read_request_trace(path);
    const std::optional<double> tick = trace.spread_over_ticks();
    const double span = trace.rows.back().seconds;
    return {{"requests", trace.rows.size()},
            {"failed_requests", trace.failed},
            {"span_s", null_if_unset(span)},
            {"rate", null_if_unset(span == 0 ? 0 : static_cast<double>(trace.rows.size() - 1) / span)},
            {"clock_tick_s", null_if_unset(tick.value_or(0))},
            {"prompt_tokens", describe_lengths(trace, &Request::prompt)},
            {"output_tokens", describe_lengths(trace, &Request::output)},
            {"has_prefixes", !trace.pieces.empty()},
            {"warnings", trace.remarks}};
}

}  // namespace

std::optional<RequestField> request_field_named(std::string_view name) {
    return value_in(field_names, plain_name(name));
}

double seconds_in_unit(std::string_view time_name, std::string_view prompt_name) {
    return plain_name(time_name) == "TIMESTAMP" && plain_name(prompt_name) == "INPUTLENGTH" ? 1e-3 : 1;
}

std::string unused_remark(std::vector<std::string> names, std::string_view noun) {
    constexpr std::size_t most_named = 8;
    const std::string count = counted(names.size(), noun);
    names.resize(std::min(names.size(), most_named));
    for (std::string& name : names) name = in_quotes(name);
    return fmt::format("{} will not be used: {}", count, join(names, ", "));
}

void RequestTrace::add(const Row& row, const Origin& origin) {
    if (rows.size() + failed == most_rows)
        throw InputError(origin, "there are over " + with_commas(most_rows) + " requests",
                         "keep a part of the file");
    if (row.request.prompt == 0 || row.request.output == 0) {
        ++failed;
    } else {
        rows.push_back(row);
    }
}

/// A clock may tick a little unevenly, so the tick is among the least gaps and not the very least.
std::optional<double> RequestTrace::spread_over_ticks() {
    constexpr std::size_t least_rows = 10;
    std::vector<double> gaps;
    for (std::size_t row = 1; row < rows.size(); ++row) {
        if (const double gap = rows[row].seconds - rows[row - 1].seconds; gap > 0) gaps.push_back(gap);
    }
    const std::size_t ties = rows.size() - 1 - gaps.size();
    if (gaps.empty() || rows.size() < least_rows || ties * 10 < rows.size()) return std::nullopt;
    const auto least = gaps.begin() + std::ssize(gaps) / 10;
    std::ranges::nth_element(gaps, least);
    for (auto first = rows.begin(); first != rows.end();) {
        const double start = first->seconds;
        const auto end =
            std::find_if(first, rows.end(), [&](const Row& row) { return row.seconds != start; });
        const double step = (end == rows.end() ? *least : std::min(*least, end->seconds - start)) /
                            static_cast<double>(end - first);
        for (double place = 0; first != end; ++first) first->seconds += step * place++;
    }
    return *least;
}

RequestTrace read_request_trace(const fs::path& path) {
    const bool is_json = trim(TextStream{path}.next()).find_first_of("{[") == 0;
    RequestTrace trace = is_json ? read_request_json(path) : read_request_table(path);
    std::vector<RequestTrace::Row>& rows = trace.rows;
    if (rows.empty()) {
        throw InputError({path}, trace.failed == 0 ? "there are no requests" : "every request has failed",
                         "give a row with a prompt and an answer of one token or more");
    }
    if (trace.failed != 0)
        trace.remarks.push_back(counted(trace.failed, "failed request") +
                                ", with no tokens in the prompt or the answer, will be left out");
    if (const auto late = std::ranges::is_sorted_until(rows, {}, &RequestTrace::Row::seconds);
        late != rows.end()) {
        trace.remarks.push_back(
            fmt::format("its times go back at line {}, so its rows are sorted by time", late->line));
        std::ranges::stable_sort(rows, {}, &RequestTrace::Row::seconds);
    }
    const double first = rows[0].seconds;
    for (RequestTrace::Row& row : rows) row.seconds -= first;
    return trace;
}

extern const FileFormat request_trace_format{.name = "requests",
                                             .title = "a trace of inference requests",
                                             .match_start = match_request_json,
                                             .match_line = match_request_heading,
                                             .describe = describe_request_trace,
                                             .job_kind = "inference",
                                             .job_key = "requests"};

}  // namespace pcclab
