// Boost.Math is slow to compile, so it has this file to itself.
#include <boost/math/distributions/students_t.hpp>
#include <cassert>

#include "experiment/compare/verdict.hpp"

namespace pcclab {

double student_t(double confidence, std::size_t degrees) {
    assert(confidence > 0 && confidence < 1 && degrees > 0 && "the interval is finite");
    const boost::math::students_t distribution{static_cast<double>(degrees)};
    return quantile(complement(distribution, (1 - confidence) / 2));
}

}  // namespace pcclab
