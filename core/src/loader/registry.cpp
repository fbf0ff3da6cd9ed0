#include "runbench/registry.hpp"

#include "loader/catalog.hpp"
#include "runbench/plugin/plugin.hpp"

namespace runbench {

Registry::Registry() : catalog_(std::make_unique<loader::Catalog>()) {}
Registry::~Registry() = default;

loader::Catalog& loader::catalog_of(Registry& registry) { return *registry.catalog_; }

const PluginInfo& Registry::add(Plugin plugin) { return catalog_->add(std::move(plugin)).info(); }

const PluginInfo& Registry::load(const Value& name_or_path) {
  return catalog_->load_named_by(name_or_path).info();
}

Registry::Listing Registry::list() {
  Listing listing{.problems = catalog_->load_all()};
  for (const loader::LoadedPlugin& plugin : catalog_->loaded())
    listing.plugins.push_back(plugin.info());
  return listing;
}

}  // namespace runbench
