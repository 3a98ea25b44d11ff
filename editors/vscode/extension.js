const { window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

async function restart() {
  await deactivate();
  if (!workspace.isTrusted) return;
  const settings = workspace.getConfiguration("lgo");
  const command = settings.get("command");
  const args = ["lsp", ...settings.get("plugins").flatMap((file) => ["--plugin", file])];
  const documentSelector = [{ language: "lgo" }];
  client = new LanguageClient("lgo", "lgo-dsl", { command, args }, { documentSelector });
  try {
    await client.start();
  } catch {
    window.showErrorMessage(
      `"${command} lsp" did not start. Install lgo-dsl[lsp], and set lgo.command to its path.`,
    );
  }
}

function activate(context) {
  context.subscriptions.push(
    workspace.onDidGrantWorkspaceTrust(restart),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("lgo") && restart()),
  );
  return restart();
}

async function deactivate() {
  if (client?.isRunning()) await client.stop();
}

module.exports = { activate, deactivate };
