#include "cli/outline.hpp"

namespace pcclab {

std::vector<const CommandOutline*> all_commands(const CommandOutline& program) {
    std::vector<const CommandOutline*> all;
    for (std::vector waiting{&program}; !waiting.empty();) {
        const CommandOutline& command = *all.emplace_back(waiting.back());
        waiting.pop_back();
        for (auto inner = command.commands.rbegin(); inner != command.commands.rend(); ++inner)
            waiting.push_back(&*inner);
    }
    return all;
}

}  // namespace pcclab
