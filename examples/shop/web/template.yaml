Description: The shop's site, which goes live after the service

Metadata:
  Skiff::Resources:
    Site:
      Type: Skiff::S3::Folder
      Properties:
        Source: public
        Bucket: !Ref Bucket
        CacheControl:
          "*.html": no-cache

Resources:
  Bucket:
    Type: AWS::S3::Bucket

Outputs:
  Bucket:
    Value: !Ref Bucket
