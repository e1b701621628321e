// Headless Chromium for perfetto-shot and page-shot, installed on first use.
'use strict';
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const PLAYWRIGHT = '1.64.1';
const CHROMIUM_FLAGS = [
  '--headless', '--disable-gpu', '--disable-quic', '--no-first-run',
  '--disable-background-networking', '--disable-component-update', '--disable-sync',
  '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

function run(command, ...args) {
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  const result = spawnSync(command, args, { encoding: 'utf8', env, maxBuffer: 64 << 20 });
  if (result.status !== 0) throw new Error(`${command} failed: ${result.error?.message ?? result.stderr}`);
  return result.stdout.trim();
}

// The folder appears by one rename, so parallel runs are safe.
function installPlaywright(cache) {
  const dir = path.join(cache, `playwright-core-${PLAYWRIGHT}`);
  if (!fs.existsSync(dir)) {
    const tmp = fs.mkdtempSync(`${dir}.tmp`);
    try {
      console.error(`installing playwright-core ${PLAYWRIGHT}`);
      run('npm', 'install', '--prefix', tmp, '--no-save', '--no-audit', '--ignore-scripts', `playwright-core@${PLAYWRIGHT}`);
      fs.renameSync(path.join(tmp, 'node_modules', 'playwright-core'), dir);
    } catch (error) {
      if (!fs.existsSync(dir)) throw error; // else a parallel run was first
    } finally {
      fs.rmSync(tmp, { recursive: true, force: true });
    }
  }
  return require(dir);
}

function installChromium() {
  const find = () => process.env.PATH.split(path.delimiter).map((dir) => path.join(dir, 'chromium')).find(fs.existsSync);
  const found = process.env.CHROMIUM || find();
  if (found) return found;
  if (process.getuid?.() !== 0) throw new Error('install chromium, or name a browser in $CHROMIUM');
  console.error('installing chromium');
  run('apt-get', 'update');
  run('apt-get', '-o', 'DPkg::Lock::Timeout=300', 'install', '-y', '--no-install-recommends', 'chromium');
  return find();
}

// The folder of Perfetto's UI. Playwright is kept beside it.
function uiDir() {
  return run(process.execPath, path.join(__dirname, 'perfetto-sql'), '--ui-dir');
}

// Playwright makes a new --user-data-dir for each launch and removes it after.
function launch() {
  const { chromium } = installPlaywright(path.dirname(uiDir()));
  return chromium.launch({ executablePath: installChromium(), args: CHROMIUM_FLAGS });
}

module.exports = { launch, uiDir };
