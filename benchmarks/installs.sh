#!/usr/bin/env bash
# Install from a wheel and from git, and run a campaign with each beside a user's own models.py and db.py.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

git clone --quiet "$root" "$work/clone"
"$root/.venv/bin/python" -m build --outdir "$work/dist" "$work/clone" >/dev/null
python3 -m venv "$work/venv"
cd "$work"
printf '%s\n' O N C CO C=C C#N >pool.smi
for name in models db; do echo "raise SystemExit('this is the user’s $name.py')" >$name.py; done

for source in "$(echo dist/*.whl)" "git+file://$root"; do
    venv/bin/pip install --quiet --constraint "$root/constraints.txt" "$source"
    venv/bin/ccladder run pool.smi --property vertical-ip --reference 'ccsd(t)/6-31g//xtb' --budget 4 --dir campaign
    venv/bin/python -c 'from ccladder.orchestrator import Campaign; print(Campaign("campaign").results()["source"].value_counts())'
    rm -r campaign
    venv/bin/pip uninstall --quiet --yes ccladder
done
