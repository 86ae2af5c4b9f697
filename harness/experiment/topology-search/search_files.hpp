// The output of a topology search. The text, the CSV file and the page are made from its document alone.
#pragma once

#include "experiment/topology-search/design_search.hpp"

namespace pcclab {

/// Returns the content of search.json.
Json search_document(const std::string& name, const DesignSearchPlan& plan, const DesignSearchResult& result);

/// Lists the known designs and the front. It holds nothing that depends on the machine that searched.
std::string search_csv(const Json& search);
std::string search_text(const Json& search);
std::string search_page(const Json& search);

}  // namespace pcclab
