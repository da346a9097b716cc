#!/usr/bin/env bash
# Install from a wheel and from git, as a user would: with no extras, and the newest dependencies that pip allows.
# Run a campaign with each, beside a user's own models.py and db.py. Name a folder to keep the environment there.
set -euo pipefail
unset PYTHONPATH
root=$(cd "$(dirname "$0")/.." && pwd)
work=${1:-$(mktemp -d)}
(($#)) || trap 'rm -rf "$work"' EXIT
mkdir -p "$work"
cd "$work"

git clone --quiet "$root" clone
python3 -m venv venv
venv/bin/pip install --quiet build
venv/bin/python -m build --outdir dist clone >/dev/null
printf '%s\n' O N C CO C=C C#N >pool.smi
for name in models db; do echo "raise SystemExit('this is the user’s $name.py')" >$name.py; done

for source in "git+file://$root" dist/*.whl; do
    venv/bin/pip uninstall --quiet --yes ccladder 2>/dev/null
    venv/bin/pip install --quiet "$source"
    venv/bin/ccladder run pool.smi --property vertical-ip --reference 'ccsd(t)/6-31g//xtb' --budget 4 --dir campaign
    venv/bin/ccladder report campaign --output report.html
    venv/bin/python -c 'from ccladder.orchestrator import Campaign; print(Campaign("campaign").results()["source"].value_counts())'
    rm -r campaign
done
