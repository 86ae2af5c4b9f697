#include "formats/traces/nccl_names.hpp"

#include <fmt/core.h>

#include <cmath>

#include "support/text.hpp"
#include "workload/flow.hpp"

namespace pcclab {

std::optional<Operation> operation_named(std::string_view name) {
    // A longer word comes before the words that it holds.
    constexpr std::array<std::pair<std::string_view, Operation>, 12> words{
        {{"ALLREDUCE", Operation::allreduce},
         {"ALLGATHER", Operation::allgather},
         {"REDUCESCATTER", Operation::reducescatter},
         {"ALLTOALL", Operation::alltoall},
         {"SENDRECV", Operation::sendrecv},
         {"BROADCAST", Operation::broadcast},
         {"BARRIER", Operation::allreduce},
         {"REDUCE", Operation::reduce},
         {"GATHER", Operation::gather},
         {"SCATTER", Operation::scatter},
         {"SEND", Operation::send},
         {"RECV", Operation::send}}};
    std::string letters = upper_case(name);
    std::erase(letters, '_');
    for (const auto& [word, operation] : words) {
        if (letters.find(word) != std::string::npos) return operation;
    }
    return std::nullopt;
}

std::optional<Bytes> element_size(std::string_view type) {
    constexpr std::array<std::pair<std::string_view, int>, 22> sizes{{{"COMPLEXDOUBLE", 16},
                                                                      {"COMPLEXFLOAT", 8},
                                                                      {"COMPLEXHALF", 4},
                                                                      {"FLOAT4", 1},
                                                                      {"FLOAT8", 1},
                                                                      {"FLOAT16", 2},
                                                                      {"FLOAT64", 8},
                                                                      {"FLOAT", 4},
                                                                      {"HALF", 2},
                                                                      {"DOUBLE", 8},
                                                                      {"LONG", 8},
                                                                      {"SHORT", 2},
                                                                      {"INT8", 1},
                                                                      {"INT16", 2},
                                                                      {"INT64", 8},
                                                                      {"INT", 4},
                                                                      {"BYTE", 1},
                                                                      {"CHAR", 1},
                                                                      {"BOOL", 1},
                                                                      {"F8E", 1},
                                                                      {"FP8", 1},
                                                                      {"BF16", 2}}};
    const std::string name = upper_case(type);
    for (const auto& [word, size] : sizes) {
        if (name.find(word) != std::string::npos) return Bytes{size};
    }
    return std::nullopt;
}

Bytes checked_size(double bytes, const Origin& origin) {
    if (bytes >= 0 && bytes <= static_cast<double>(largest_transfer.count()))
        return Bytes{static_cast<std::int64_t>(bytes)};
    throw InputError(origin, fmt::format("an operation has {} bytes", bytes),
                     "check that the file is not damaged");
}

Bytes size_of(double count, std::string_view type, const Origin& origin) {
    const std::optional<Bytes> each = element_size(type);
    if (!each && count != 0) {
        throw InputError(origin, "the size of the type " + in_quotes(type) + " is not known",
                         "write one of the same size, such as Byte, Half or Float");
    }
    return checked_size(count * static_cast<double>(each.value_or(1_B).count()), origin);
}

std::optional<std::vector<double>> numbers_in(std::string_view text) {
    std::vector<double> numbers;
    for (std::size_t start = 0;
         (start = text.find_first_not_of("[], \t", start)) != std::string_view::npos;) {
        const std::size_t end = std::min(text.find_first_of("[], \t", start), text.size());
        const std::optional<double> number = parse_number(text.substr(start, end - start));
        if (!number) return std::nullopt;
        numbers.push_back(*number);
        start = end;
    }
    return numbers;
}

std::vector<std::uint32_t> ranks_in(std::string_view text, const Origin& origin) {
    std::vector<std::uint32_t> ranks;
    for (const double rank : numbers_in(text).value_or(std::vector<double>{})) {
        if (rank < 0 || rank >= fabric::max_hosts || rank != std::floor(rank)) {
            throw InputError(origin, fmt::format("a group has the rank {}", rank),
                             fmt::format("write whole numbers under {}", fabric::max_hosts));
        }
        ranks.push_back(static_cast<std::uint32_t>(rank));
    }
    return ranks;
}

}  // namespace pcclab
