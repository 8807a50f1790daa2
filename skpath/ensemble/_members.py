"""The parameters of an estimator with a list of named members."""

from collections.abc import Sequence
from typing import Any, Self

from sklearn.base import BaseEstimator

from skpath._meta import MetaClassifier, unwrap_classifier
from skpath.exceptions import InputError

_ALL_MEMBERS = "all"


class BaseEnsemble(MetaClassifier):
    """Exposes each member of `estimators`, and its parameters, under the member's name."""

    estimators: Sequence[tuple[str, Any]]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, with each member and its own under the member's name.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include the members.

        Returns
        -------
        params : dict
        """
        params = super().get_params(deep=False)
        for name, member in self._get_named_members() if deep else ():
            inner = member.get_params() if isinstance(member, BaseEstimator) else {}
            params |= {name: member, **{f"{name}__{key}": value for key, value in inner.items()}}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, a member by its name, or a member's as ``name__key`` or ``all__key``.

        Parameters
        ----------
        **params : dict
            The new values.

        Returns
        -------
        self : object
        """
        self.estimators = params.pop("estimators", self.estimators)
        if any(name in params for name, _ in self._get_named_members()):
            self.estimators = [
                (name, params.pop(name, member)) for name, member in self._get_named_members()
            ]
        shared: dict[str, Any] = {}
        if _ALL_MEMBERS not in dict(self._get_named_members()):
            for key in [key for key in params if key.startswith(f"{_ALL_MEMBERS}__")]:
                shared |= dict.fromkeys(self._expand_key(key), params.pop(key))
        return super().set_params(**shared | params)

    def _expand_key(self, key: str) -> list[str]:
        """Return the members' parameters, at any depth, that ``all__name`` stands for."""
        suffix = key.removeprefix(_ALL_MEMBERS)
        if not (keys := [name for name in self.get_params() if name.endswith(suffix)]):
            raise InputError(
                f"Invalid parameter {key!r}: no member has {suffix[2:]!r}.", parameter=key
            )
        return keys

    def _get_named_members(self) -> list[tuple[str, Any]]:
        """Return the members, or none if `estimators` is malformed, for which `fit` raises."""
        items = self.estimators if isinstance(self.estimators, list | tuple) else [None]
        is_valid = all(isinstance(item, list | tuple) and len(item) == 2 for item in items)
        return list(self.estimators) if is_valid else []

    def _check_members(self) -> list[str]:
        names = [name for name, _ in self._get_named_members()]
        if not names or not all(isinstance(name, str) for name in names):
            raise InputError(
                '{parameter} must be a list like [("cnn", CNNClassifier()), ...].',
                parameter="estimators",
            )
        used_names = [*self.get_params(deep=False), *names]
        if invalid_names := sorted(
            {name for name in names if used_names.count(name) > 1 or "__" in name}
        ):
            raise InputError(
                f'Rename the members {invalid_names}: a name must be unique, contain no "__", '
                "and not be a parameter of the ensemble.",
                parameter="estimators",
            )
        for name, member in self.estimators:
            unwrap_classifier(member, f"The member {name!r}")
        return names
