#include "validation/check.hpp"

#include <algorithm>
#include <cmath>

namespace pcclab::validation {
namespace {

FiguresBySeed::Measure figure_at(const std::string& metric) {
    return [metric](const RunFigures& run) { return run[metric]; };
}

}  // namespace

double RunFigures::operator[](const std::string& metric) const {
    return figures.contains(metric) ? figures.at(metric) : NAN;
}

Curve RunFigures::curve(const std::string& panel, std::string name, std::size_t line) const {
    const bool exists = panels.contains(panel) && line < panels.at(panel).size();
    return {std::move(name), exists ? panels.at(panel)[line].points : decltype(Curve::points){}};
}

double FiguresBySeed::mean(const Measure& measure) const {
    double total = 0;
    for (const RunFigures& run : seeds) total += measure(run);
    return total / static_cast<double>(seeds.size());
}

double FiguresBySeed::most(const Measure& measure) const {
    double greatest = -std::numeric_limits<double>::infinity();
    for (const RunFigures& run : seeds) {
        const double value = measure(run);
        if (std::isnan(value)) return value;
        greatest = std::max(greatest, value);
    }
    return greatest;
}

double FiguresBySeed::least(const Measure& measure) const {
    return -most([&](const RunFigures& run) { return -measure(run); });
}

double FiguresBySeed::operator[](const std::string& metric) const {
    return mean(figure_at(metric));
}

double FiguresBySeed::least(const std::string& metric) const {
    return least(figure_at(metric));
}

double FiguresBySeed::most(const std::string& metric) const {
    return most(figure_at(metric));
}

}  // namespace pcclab::validation
