"""The URL and SHA-256 of TCGA's published report texts and clinical tables."""

_REPORTS_URL = (
    "https://raw.githubusercontent.com/tatonetti-lab/tcga-path-reports"
    "/4e22e8a68dbcefca211a5c15905082da94bb66a5/TCGA_Reports.csv.zip"
)
_REPORTS_CHECKSUM = "bbbc0ee0c75d8feb0bb246b4fa40e8e29bba9775d4a9e4f41e0b73a7955e1c12"
_TABLE_URL = (
    "https://raw.githubusercontent.com/thedunny/TCGA/d496032e15af7f361f9b0895201cb8d7fdf14cd2"
    "/Arquivos/nationwidechildrens.org_clinical_patient_{}.txt"
)
_TABLE_CHECKSUMS = {
    "acc": "fb1a66d54bd5177d72dafe9c4d405a72d9b7ad0a9776e05a41705049564301d3",
    "blca": "e9985c58f8dd37d5a2b615bd7913f4d6ce3c06c6e86f423efd4f69519db06b27",
    "brca": "465a3d7be11c2f887c853d622037fadb15d45bea40aee65bc685fffbe20cfda7",
    "cesc": "bfa1166d04ffb46ccb1ef730701f92cc595618d76a697197e9ad2a0f646ab0d0",
    "chol": "eb021c97abfc82ad7e4c04ba3d2aee58f311b2ce0d3db8f0e0c29ca6f90fbdf1",
    "coad": "8b456d84c8592794636cbfe14d35c78f293dde55d4d1e1aa99a6ff47d374efaf",
    "dlbc": "f8780437e773a868d344628a6d0d81af2e21a2e2c5c73994230030aeeea7414c",
    "esca": "451f43aebc97555df0895e82020dc46b5e10242516f1f88fb5c0f8963a96a0f8",
    "gbm": "d1532db89062523de0905e68e25c77a1241f3b439d24db6b8d7543cfdf38cf1b",
    "hnsc": "39f4a9ccac4a819402b256745de8785b5fff67e1ecfdc5481216567ede98a8fa",
    "kich": "94f791733a53234b7c10264c1fbf3d33ed746021d0c58b4d8a5be6f0a78c0434",
    "kirc": "da37da4f2ef9aff6a83ae07389a143bacb4be301a8cdfd5580f40bc80b086a7b",
    "kirp": "9cc4a0544f31e924796faba41ef7f380524b01eb1184c4ed784296661210fdaf",
    "laml": "598ab9f6dbc162f98c76be5c9cf8aa3e9f1648d4b0edafb4380e067c0bb52a08",
    "lgg": "f804ad9974803f3261faea4e03dc4f95463763c59497a4f53a9639cda9a61806",
    "lihc": "b820beba003c73844bf7e6252229393f909cbe1cc18cfa9a290424d04385d7c0",
    "luad": "479de96083fc203c70002742aaabef71c3c30f3c8dd44a06e7d17c419b5a5081",
    "lusc": "4e8f5561ac5ee1baaed1b55359d01685a01281ebe24dc2f07a0f3a4c3304da24",
    "meso": "f469c29425b53e8307dbe142bf22fc5c0e2758bbfee35ccff17ae98e2371d4e5",
    "ov": "92b45c6e71f4087a8a25be2b7100fc44c9cae0041c67e418c214d4d235048329",
    "paad": "05bac7052ab475eea7f0b464293c9bf11a2c1ff3f7efd24e809ca203fd5a6c3c",
    "pcpg": "db665885f49139bd43bd46e71f9b35ca7a75fb915b05776a97f38b33ebbdac07",
    "prad": "7bfe230901c99b0f8c782e66429b173be96f6e2708a5b02f6e013c7e8daff8a5",
    "read": "7b708b1e1a2b388d72c95b94274fd96b541d55fb28119397dd7a139f3438433f",
    "sarc": "7d9edc1b2cbea80fd49d07aac2dca89c18ac87a23e86253635561222b506ac41",
    "skcm": "edf3e517c3f62bdd70816f67488fc396b87ee8cfd60da10cea08d42a9ad2a729",
    "stad": "573db9bb6a83b0d880e585d57c9c1808887d3428324d413176eb510f5e2d1242",
    "tgct": "cb365cfef3692e950010849fea7f4d90c8251656f20f718922d139e0b692433c",
    "thca": "486ab2248802c1353ae82c10f6e4a90726e009351dcce4b88371e6b6b5e7d601",
    "thym": "c8a84a5a2a2d1537ab2b6ac9d36f5e591e45a5f53148efa74fa2e8a2874bda5d",
    "ucec": "c9d50467095d80393429b3f98f5e114358ec0d033be2a296e17ef727207274dc",
    "ucs": "e3887bacdbe350abe24d4e1fd932d6c3f68f506a53d35a9d09ed981399319ea3",
    "uvm": "53d3447d2cb1dfba48fb39ec4dcaf10647125ea1ca8bf4ee65d99ba1b325fac1",
}

# The archive of reports, followed by the table of each study.
SOURCES = {
    _REPORTS_URL: _REPORTS_CHECKSUM,
    **{_TABLE_URL.format(study): checksum for study, checksum in _TABLE_CHECKSUMS.items()},
}
