stacks:
  data:
    template: data/template.yaml
  api:
    template: api/template.yaml
    parameters:
      Table: ${data.TableName}
  web:
    template: web/template.yaml
    after: [api]
