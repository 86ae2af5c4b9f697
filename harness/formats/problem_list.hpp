// Gathers the problems of one input, so that the user can mend them all at once.
#pragma once

#include <string>
#include <vector>

#include "support/error.hpp"

namespace pcclab {

class ProblemList {
public:
    void add(const InputError& error);
    void add(const Origin& origin, std::string_view problem, std::string_view cure) {
        add(InputError{origin, problem, cure});
    }

    /// Runs `read`, and keeps the InputError that it throws. So that a wrong file is refused quickly, it
    /// throws the list once that is long.
    template <class Read>
    void attempt(const Read& read) {
        try {
            read();
        } catch (const InputError& error) {
            add(error);
            if (count_ >= most_attempts) throw_if_any();
        }
    }

    bool empty() const { return count_ == 0; }
    /// Throws an InputError with a line for each of the first problems, and a count of the rest.
    void throw_if_any() const;

private:
    static constexpr std::size_t most_attempts = 100;

    std::vector<std::string> shown_;
    std::size_t count_ = 0;
};

}  // namespace pcclab
