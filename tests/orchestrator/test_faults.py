from faults import Ordeal
from pools import QUICK, SMALL


def test_random_faults_change_no_value(tmp_path, postgres):
    (tmp_path / "pool.smi").write_text("\n".join(SMALL))
    arguments = [tmp_path / "pool.smi", *QUICK, "--target", "1e-6 kcal/mol"]
    calm = Ordeal(tmp_path / "calm", arguments, seed=1).run(most=0).results()
    ordeal = Ordeal(tmp_path / "stormy", arguments, seed=1, db=postgres.new_database(), postgres=postgres)
    stormy = ordeal.run(most=5).results()
    assert ordeal.faults
    assert (calm["value"] - stormy["value"]).abs().max(skipna=False) < 1e-3
