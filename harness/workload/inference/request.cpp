#include "workload/inference/request.hpp"

#include <algorithm>
#include <numeric>

namespace pcclab {
namespace {

double total_tokens(const RequestLoad& load, std::uint32_t Request::*length, const TokenCount& drawn) {
    if (load.listed.empty()) return load.count * drawn.mean();
    return std::accumulate(load.listed.begin(), load.listed.end(), 0.0,
                           [&](double sum, const Request& request) { return sum + request.*length; });
}

}  // namespace

std::uint32_t TokenCount::draw(Random& random) const {
    if (median == 0) return least + random.below(most - least + 1);
    return static_cast<std::uint32_t>(
        std::clamp<double>(std::round(median * std::exp(deviation * random.normal())), least, most));
}

double TokenCount::mean() const {
    if (median == 0) return (least + most) / 2.0;
    return std::clamp<double>(median * std::exp(deviation * deviation / 2), least, most);
}

double RequestLoad::prompt_tokens() const {
    return total_tokens(*this, &Request::prompt, prompt);
}

double RequestLoad::output_tokens() const {
    return total_tokens(*this, &Request::output, output);
}

std::optional<Request> RequestSource::next() {
    if (given_ == load_.count) return std::nullopt;
    Request request = load_.listed.empty()
                          ? Request{.prompt = load_.prompt.draw(lengths_),
                                    .output = load_.output.draw(lengths_),
                                    .pieces = static_cast<std::uint32_t>(load_.pieces.size())}
                          : load_.listed[given_];
    ++given_;
    if (load_.arrivals == Arrivals::listed) return request;
    request.arrival = from_seconds(clock_s_);
    if (load_.arrivals == Arrivals::poisson) clock_s_ += times_.exponential(1 / load_.per_second);
    if (load_.arrivals == Arrivals::even) clock_s_ = given_ / load_.per_second;
    return request;
}

}  // namespace pcclab
