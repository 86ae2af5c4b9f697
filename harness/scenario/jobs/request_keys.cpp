#include "scenario/jobs/request_keys.hpp"

#include <fmt/core.h>

#include <numeric>

#include "formats/requests/request_trace.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

constexpr Range<std::uint32_t> token_counts{1, most_request_tokens};
constexpr Range<double> request_rates{1e-6, 1e9};

/// Reads a number, `{ least, most }`, or `{ median, p99 }` with those two as its limits.
TokenCount read_token_count(Section& keys, std::string_view key) {
    const Value* given = keys.take(key);
    if (given == nullptr || given->as<Value::Table>() == nullptr) {
        const std::uint32_t count =
            keys.need(key, fmt::format(R"({} = 1024, or give requests = "a trace")", key), token_counts);
        return {count, count};
    }
    Section table = keys.table(key);
    TokenCount count{table.get("least", 1U, token_counts)};
    if (table.has("median") || table.has("p99")) {
        // This many standard deviations lie below the 99th percentile.
        constexpr double deviations = 2.3263;
        const std::uint32_t median =
            table.need<std::uint32_t>("median", "median = 1024", {count.least, token_counts.most});
        const std::uint32_t high =
            table.need<std::uint32_t>("p99", "p99 = 4096", {median, token_counts.most});
        count.median = median;
        count.deviation = std::log(1.0 * high / median) / deviations;
        count.most = table.get("most", std::min(4 * high, token_counts.most), {median, token_counts.most});
    } else {
        count.most = table.need<std::uint32_t>("most", "most = 4096", {count.least, token_counts.most});
    }
    table.finish();
    return count;
}

void read_arrivals(Section& keys, RequestLoad& load) {
    load.arrivals = Arrivals::poisson;
    keys.choice("arrivals", load.arrivals,
                {{Arrivals::poisson, "poisson"}, {Arrivals::even, "even"}, {Arrivals::together, "together"}});
    if (load.arrivals == Arrivals::together) {
        if (keys.has("rate"))
            keys.fail("rate", "has no effect on requests that arrive together", "remove it");
        return;
    }
    load.per_second = load.count == 1 ? keys.get("rate", 1.0, request_rates)
                                      : keys.need("rate", "rate = 5, in requests a second", request_rates);
    check_time(keys, (load.count - 1) / load.per_second);
}

JobRequests read_drawn_requests(Section& keys) {
    refuse_keys(keys, {"rate_scale", "until", "spread"}, "the requests are not from a file");
    RequestLoad load{.count = keys.need<std::uint32_t>(
                         "count", R"(count = 100, or give requests = "a trace")", {1, most_requests}),
                     .prompt = read_token_count(keys, "prompt_tokens"),
                     .output = read_token_count(keys, "output_tokens")};
    read_arrivals(keys, load);
    const std::uint32_t prefix = keys.get("shared_prefix", 0U, {0, load.prompt.most});
    if (prefix % prefix_piece_tokens != 0)
        keys.fail(
            "shared_prefix",
            fmt::format("is not a multiple of {} tokens, in which prompts are shared", prefix_piece_tokens),
            fmt::format("write {}", prefix - prefix % prefix_piece_tokens));
    load.pieces.resize(prefix / prefix_piece_tokens);
    std::iota(load.pieces.begin(), load.pieces.end(), 0);
    const JobRequests::Example longest{{.prompt = load.prompt.most, .output = load.output.most},
                                       keys.origin("prompt_tokens")};
    return {std::move(load), longest, longest.request.output > 1 ? std::optional{longest} : std::nullopt};
}

class TraceKeys {
public:
    explicit TraceKeys(JobKeys& job)
        : keys_(job.keys),
          notes_(job.scenario.notes),
          path_(input_file(keys_, "requests", job.scenario)),
          trace_(read_request_trace(path_)) {}

    JobRequests read() && {
        refuse_keys(keys_, {"prompt_tokens", "output_tokens", "shared_prefix"},
                    "the file gives the requests");
        for (const std::string& remark : trace_.remarks) note(remark);
        std::vector<RequestTrace::Row>& rows = trace_.rows;
        std::vector<double> given;
        for (const RequestTrace::Row& row : rows) given.push_back(row.seconds);
        const std::optional<double> tick =
            trace_.has_times && keys_.get("spread", true) ? trace_.spread_over_ticks() : std::nullopt;
        if (const auto count = keys_.find<std::uint32_t>("count", {1, most_requests})) {
            if (*count > rows.size())
                keys_.fail("count", "is more than the file's " + counted(rows.size(), "request"),
                           "lower it, or remove it");
            rows.resize(*count);
        }
        if (trace_.has_times) scale_times();
        if (rows.size() > most_requests)
            keys_.fail("requests", "has over " + with_commas(most_requests) + " requests",
                       "take the first of them with count or until");
        list_requests();
        if (!trace_.has_times) {
            refuse_keys(keys_, {"rate_scale", "until", "spread"}, "the file has no times");
            read_arrivals(keys_, made_.load);
        }
        for (std::size_t row = 1; tick && row < rows.size(); ++row)
            made_.spread += std::uint64_t{given[row] == given[row - 1]};
        if (tick) {
            note(fmt::format(
                "its clock ticks every {:.4g} s, so {} that share a tick with another are spread over it; "
                "spread = false keeps their times",
                *tick, counted(made_.spread, "request")));
        }
        return std::move(made_);
    }

private:
    void note(const std::string& remark) {
        notes_.push_back(fmt::format("{}: {}", path_.filename().string(), remark));
    }

    void scale_times() {
        refuse_keys(keys_, {"arrivals"}, "the file has times");
        if (keys_.has("rate") && keys_.has("rate_scale"))
            keys_.fail("rate_scale", "and rate are both given", "keep one");
        std::vector<RequestTrace::Row>& rows = trace_.rows;
        double scale = keys_.find("rate_scale", request_rates).value_or(1);
        if (const auto rate = keys_.find("rate", request_rates)) {
            if (rows.back().seconds == 0)
                keys_.fail("rate", "cannot be set, since all the requests have one time", "remove it");
            scale = *rate * rows.back().seconds / static_cast<double>(rows.size() - 1);
        }
        for (RequestTrace::Row& row : rows) row.seconds /= scale;
        if (const auto until = keys_.find("until", positive_time))
            rows.erase(std::ranges::lower_bound(rows, to_seconds(*until), {}, &RequestTrace::Row::seconds),
                       rows.end());
        const auto late =
            std::ranges::upper_bound(rows, to_seconds(latest_time), {}, &RequestTrace::Row::seconds);
        if (late == rows.end()) return;
        throw InputError(
            {path_, late->line},
            fmt::format("this request arrives over {} after the first", exact_text(latest_time)),
            "raise the rate with rate or rate_scale, or take the first requests with count or until");
    }

    void list_requests() {
        made_.failed = trace_.failed;
        made_.load = {.count = static_cast<std::uint32_t>(trace_.rows.size()),
                      .pieces = std::move(trace_.pieces)};
        const RequestTrace::Row* longest = nullptr;
        const auto length = [](const RequestTrace::Row& row) {
            return row.request.prompt + row.request.output;
        };
        for (const RequestTrace::Row& row : trace_.rows) {
            made_.load.listed.emplace_back(row.request).arrival = from_seconds(row.seconds);
            if (row.request.output > 1 && (longest == nullptr || length(row) > length(*longest)))
                longest = &row;
        }
        const auto example = [&](const RequestTrace::Row& row) {
            return JobRequests::Example{row.request, {path_, row.line}};
        };
        made_.longest_prompt = example(std::ranges::max(
            trace_.rows, {}, [](const RequestTrace::Row& row) { return row.request.prompt; }));
        if (longest != nullptr) made_.longest = example(*longest);
    }

    Section& keys_;
    std::vector<std::string>& notes_;
    fs::path path_;
    RequestTrace trace_;
    JobRequests made_;
};

}  // namespace

JobRequests read_requests(JobKeys& job) {
    JobRequests requests = job.keys.has("requests") ? TraceKeys{job}.read() : read_drawn_requests(job.keys);
    requests.load.seed = job.random.next();
    return requests;
}

}  // namespace pcclab
