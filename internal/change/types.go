package change

// A resourceType is what skiff knows of a type with no call to AWS.
type resourceType struct {
	holds string // the stored data that goes with it, if any
	// createOnly and conditional are those of its Schema, separated by spaces.
	createOnly, conditional string
	retention               retention
}

// A retention is a property that says for how long data is kept.
type retention struct {
	property  string
	byDefault int // 0 is for ever
}

const (
	// PrimaryKey is a SimpleTable's. DynamoDB cannot change a table's key, whatever its schema allows.
	tableKeys    = "TableName KeySchema PrimaryKey"
	tableIndexes = "LocalSecondaryIndexes AttributeDefinitions.*.AttributeType"
	dbCluster    = "AvailabilityZones DBClusterIdentifier DBSubnetGroupName KmsKeyId SnapshotIdentifier " +
		"SourceDBClusterIdentifier StorageEncrypted RestoreToTime RestoreType UseLatestRestorableTime"
)

// types has those that hold data, those that have flows, and those that SAM makes around a function.
var types = map[string]resourceType{
	"AWS::Backup::BackupVault": {holds: "backups", createOnly: "BackupVaultName EncryptionKeyArn"},
	"AWS::Cassandra::Table": {
		holds:      "rows",
		createOnly: "KeyspaceName TableName PartitionKeyColumns ClusteringKeyColumns ClientSideTimestampsEnabled",
	},
	"AWS::CloudFront::KeyValueStore": {holds: "keys", createOnly: "Name"},
	"AWS::CodeCommit::Repository":    {holds: "commits"},
	"AWS::Cognito::IdentityPool":     {holds: "identities"},
	"AWS::Cognito::UserPool":         {holds: "users"},
	"AWS::DSQL::Cluster":             {holds: "databases"},
	"AWS::DocDB::DBCluster": {
		holds:      "databases",
		createOnly: dbCluster + " MasterUsername",
		retention:  retention{"BackupRetentionPeriod", 1},
	},
	"AWS::DynamoDB::GlobalTable": {
		holds:       "items",
		createOnly:  tableKeys,
		conditional: tableIndexes + " GlobalTableSourceArn",
	},
	"AWS::DynamoDB::Table": {
		holds:       "items",
		createOnly:  tableKeys + " ImportSourceSpecification",
		conditional: tableIndexes,
		retention:   retention{"PointInTimeRecoverySpecification.RecoveryPeriodInDays", 35},
	},
	"AWS::EC2::Volume":     {holds: "files"},
	"AWS::ECR::Repository": {holds: "images", createOnly: "RepositoryName EncryptionConfiguration"},
	"AWS::EFS::FileSystem": {holds: "files", createOnly: "AvailabilityZoneName Encrypted KmsKeyId PerformanceMode"},
	"AWS::ElastiCache::CacheCluster": {
		holds:      "keys",
		createOnly: "CacheSubnetGroupName ClusterName Engine NetworkType Port SnapshotArns SnapshotName",
	},
	"AWS::ElastiCache::ReplicationGroup": {
		holds: "keys",
		createOnly: "AtRestEncryptionEnabled CacheSubnetGroupName DataTieringEnabled GlobalReplicationGroupId KmsKeyId " +
			"NetworkType Port PreferredCacheClusterAZs ReplicasPerNodeGroup ReplicationGroupId SnapshotArns SnapshotName",
		conditional: "AuthToken NodeGroupConfiguration",
	},
	"AWS::ElastiCache::ServerlessCache": {
		holds:      "keys",
		createOnly: "ServerlessCacheName KmsKeyId SnapshotArnsToRestore SubnetIds",
	},
	"AWS::Elasticsearch::Domain": {
		holds:       "indexes",
		createOnly:  "DomainName",
		conditional: "ElasticsearchVersion EncryptionAtRestOptions",
	},
	"AWS::Events::Archive": {
		holds:      "events",
		createOnly: "ArchiveName SourceArn",
		retention:  retention{property: "RetentionDays"},
	},
	"AWS::FSx::FileSystem": {holds: "files", createOnly: "BackupId FileSystemType KmsKeyId SecurityGroupIds SubnetIds"},
	"AWS::KMS::Key":        {holds: "key material"},
	"AWS::KMS::ReplicaKey": {holds: "key material", createOnly: "PrimaryKeyArn"},
	"AWS::Kinesis::Stream": {holds: "records", createOnly: "Name", retention: retention{"RetentionPeriodHours", 24}},
	"AWS::KinesisFirehose::DeliveryStream": {
		holds: "undelivered records",
		createOnly: "DatabaseSourceConfiguration DeliveryStreamName DeliveryStreamType DirectPutSourceConfiguration " +
			"KinesisStreamSourceConfiguration MSKSourceConfiguration IcebergDestinationConfiguration.CatalogConfiguration " +
			"AmazonOpenSearchServerlessDestinationConfiguration.VpcConfiguration " +
			"AmazonopensearchserviceDestinationConfiguration.VpcConfiguration " +
			"ElasticsearchDestinationConfiguration.VpcConfiguration " +
			"SnowflakeDestinationConfiguration.SnowflakeVpcConfiguration",
	},
	"AWS::Logs::LogGroup": {
		holds:      "log events",
		createOnly: "LogGroupName",
		retention:  retention{property: "RetentionInDays"},
	},
	"AWS::MSK::Cluster": {
		holds: "records",
		createOnly: "BrokerNodeGroupInfo.BrokerAZDistribution BrokerNodeGroupInfo.ClientSubnets ClusterName " +
			"BrokerNodeGroupInfo.SecurityGroups EncryptionInfo.EncryptionAtRest EncryptionInfo.EncryptionInTransit.InCluster",
	},
	"AWS::MSK::ServerlessCluster": {holds: "records", createOnly: "ClientAuthentication ClusterName Tags VpcConfigs"},
	"AWS::MemoryDB::Cluster": {
		holds: "keys",
		createOnly: "ClusterName DataTiering KmsKeyId MultiRegionClusterName NetworkType Port SnapshotArns SnapshotName " +
			"SubnetGroupName TLSEnabled",
	},
	"AWS::Neptune::DBCluster": {holds: "graphs", createOnly: dbCluster, retention: retention{"BackupRetentionPeriod", 1}},
	"AWS::OpenSearchServerless::Collection": {
		holds:      "indexes",
		createOnly: "CollectionGroupName EncryptionConfig Name StandbyReplicas Tags Type VectorOptions",
	},
	"AWS::OpenSearchService::Domain": {
		holds:       "indexes",
		createOnly:  "DomainName",
		conditional: "AdvancedSecurityOptions.Enabled EncryptionAtRestOptions EngineVersion",
	},
	"AWS::RDS::DBCluster": {
		holds: "databases",
		createOnly: dbCluster + " ClusterScalabilityType DBSystemId DatabaseName EngineMode PubliclyAccessible " +
			"SourceDbClusterResourceId SourceRegion",
		conditional: "Engine GlobalClusterIdentifier MasterUsername",
		retention:   retention{"BackupRetentionPeriod", 1},
	},
	"AWS::RDS::DBInstance": {
		holds: "databases",
		createOnly: "BackupTarget CharacterSetName CustomIAMInstanceProfile DBClusterIdentifier DBInstanceIdentifier " +
			"DBName DBSubnetGroupName DBSystemId KmsKeyId MasterUsername NcharCharacterSetName SourceRegion " +
			"StorageEncrypted Timezone",
		conditional: "AutoMinorVersionUpgrade AvailabilityZone BackupRetentionPeriod DBClusterSnapshotIdentifier " +
			"DBParameterGroupName DBSnapshotIdentifier Engine MultiAZ PerformanceInsightsKMSKeyId " +
			"PreferredMaintenanceWindow RestoreTime SourceDBClusterIdentifier SourceDBInstanceAutomatedBackupsArn " +
			"SourceDBInstanceIdentifier SourceDbiResourceId StorageType UseLatestRestorableTime",
		retention: retention{"BackupRetentionPeriod", 1},
	},
	"AWS::Redshift::Cluster": {
		holds: "databases",
		createOnly: "ClusterIdentifier ClusterSubnetGroupName DBName MasterUsername OwnerAccount " +
			"SnapshotClusterIdentifier SnapshotIdentifier",
	},
	"AWS::RedshiftServerless::Namespace": {holds: "databases", createOnly: "NamespaceName"},
	"AWS::S3::Bucket":                    {holds: "objects", createOnly: "BucketName BucketNamePrefix BucketNamespace"},
	"AWS::S3Express::DirectoryBucket":    {holds: "objects", createOnly: "BucketName DataRedundancy LocationName"},
	"AWS::S3Tables::Table": {
		holds:      "rows",
		createOnly: "IcebergMetadata OpenTableFormat StorageClassConfiguration TableBucketARN WithoutMetadata",
	},
	"AWS::S3Vectors::Index": {
		holds: "vectors",
		createOnly: "DataType Dimension DistanceMetric EncryptionConfiguration IndexName MetadataConfiguration " +
			"VectorBucketArn VectorBucketName",
	},
	"AWS::SQS::Queue": {
		holds:      "messages",
		createOnly: "FifoQueue QueueName",
		retention:  retention{"MessageRetentionPeriod", 4 * 24 * 60 * 60},
	},
	"AWS::SecretsManager::Secret": {holds: "value", createOnly: "Name"},
	"AWS::Timestream::Table": {
		holds:      "records",
		createOnly: "DatabaseName TableName",
		retention:  retention{property: "RetentionProperties.MagneticStoreRetentionPeriodInDays"},
	},

	stackType:                             {},
	"AWS::ApiGateway::RestApi":            {},
	"AWS::ApiGatewayV2::Api":              {createOnly: "ProtocolType"},
	"AWS::AppSync::FunctionConfiguration": {createOnly: "ApiId"},
	"AWS::AppSync::GraphQLSchema":         {createOnly: "ApiId"},
	"AWS::AppSync::Resolver":              {createOnly: "ApiId FieldName TypeName"},
	"AWS::CloudWatch::Alarm":              {createOnly: "AlarmName"},
	"AWS::CloudWatch::Dashboard":          {createOnly: "DashboardName"},
	"AWS::Events::Rule":                   {createOnly: "Name", conditional: "EventBusName"},
	"AWS::IAM::ManagedPolicy":             {createOnly: "Description ManagedPolicyName Path"},
	"AWS::IAM::Policy":                    {},
	"AWS::IAM::Role":                      {createOnly: "Path RoleName"},
	"AWS::Lambda::Alias":                  {createOnly: "FunctionName Name"},
	"AWS::Lambda::EventSourceMapping": {
		createOnly: "EventSourceArn SelfManagedEventSource StartingPosition StartingPositionTimestamp",
	},
	"AWS::Lambda::Function": {createOnly: "FunctionName PackageType TenancyConfig", conditional: "DurableConfig"},
	"AWS::Lambda::LayerVersion": {
		createOnly: "CompatibleArchitectures CompatibleRuntimes Content Description LayerName LicenseInfo",
	},
	"AWS::Lambda::Permission":          {createOnly: "*"},
	"AWS::Lambda::Version":             {createOnly: "*"},
	"AWS::SQS::QueuePolicy":            {},
	"AWS::SSM::Parameter":              {createOnly: "Name"},
	"AWS::Scheduler::Schedule":         {createOnly: "Name"},
	"AWS::StepFunctions::StateMachine": {createOnly: "StateMachineName StateMachineType"},
}
