// A plugin that keeps clang-tidy's checks out of system headers. They never report anything there,
// but walking them takes most of their time.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

class narrower final : public clang::ASTConsumer {
  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    parsed_.insert(parsed_.end(), group.begin(), group.end());
    return true;
  }
  // Those of the precompiled header are all a system header's.
  void HandleInterestingDecl(clang::DeclGroupRef /*group*/) override {}

  void HandleTranslationUnit(clang::ASTContext& unit) override {
    std::erase_if(parsed_, [&](const clang::Decl* each) {
      return !each->getLexicalDeclContext()->isTranslationUnit() ||
             unit.getSourceManager().isInSystemHeader(each->getLocation());
    });
    unit.setTraversalScope(parsed_);
  }

  std::vector<clang::Decl*> parsed_;
};

class action final : public clang::PluginASTAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    return std::make_unique<narrower>();
  }
  bool ParseArgs(const clang::CompilerInstance& /*compiler*/,
                 const std::vector<std::string>& /*arguments*/) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<action> registered("own-code", "Skips system headers");

}  // namespace
