"""`routines.list` as Google documents it: without the definitions, unless `readMask` names them."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from local_bigquery.api import paginate
from local_bigquery.catalog import datasets, routines

router = APIRouter(prefix="/bigquery/v2")
_UNMASKED = "etag,routineType,creationTime,lastModifiedTime,language,remoteFunctionOptions"


@router.get("/projects/{project}/datasets/{dataset}/routines")
def list_routines(
    project: str,
    dataset: str,
    size: Annotated[int | None, Query(alias="maxResults")] = None,
    token: Annotated[str | None, Query(alias="pageToken")] = None,
    mask: Annotated[str, Query(alias="readMask")] = _UNMASKED,
) -> dict[str, Any]:
    datasets.get(project, dataset)
    page, following = paginate(routines.list_(project, dataset), size, token)
    fields = {"routineReference", *mask.split(",")}
    listed = [{key: value for key, value in routine.dump().items() if key in fields} for routine in page]
    return {"routines": listed} | ({"nextPageToken": following} if following else {})
